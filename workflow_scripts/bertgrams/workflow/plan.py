"""What the rules need to know before any job runs: the corpora, and how many jobs each gets."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bertgrams.readers.locations import corpus_files, estimate_tokens
from bertgrams.settings import Settings
from bertgrams.workflow.fingerprints import data_fingerprint

MEAN_PIECES = 30  # of a sentence, where no window says less


@dataclass
class Corpus:
    """Sizes are estimates from the files, so shards and buckets never depend on `-j`."""

    locations: str | list[str]
    settings: Settings
    max_tokens: float = math.inf

    def __post_init__(self) -> None:
        self.files = corpus_files(self.locations)  # at once: a mistyped path fails before any job

    @property
    def label(self) -> str:
        """For captions, which must not give away a user's folders."""
        names = [self.locations] if isinstance(self.locations, str) else self.locations
        return ", ".join(Path(name).name for name in names[:3]) + ", ..." * (len(names) > 3)

    @cached_property
    def fingerprint(self) -> str:
        return data_fingerprint(self.files)

    @cached_property
    def tokens_read(self) -> int:
        return estimate_tokens(self.files)

    @property
    def tokens(self) -> int:
        return max(1, int(min(self.tokens_read, self.max_tokens)))

    @property
    def shards(self) -> int:
        return math.ceil(self.tokens / self.settings.jobs.tokens_per_shard)

    @property
    def buckets(self) -> int:
        return math.ceil(self.tokens / self.settings.jobs.tokens_per_bucket)


def plan_corpora(settings: Settings) -> dict[str, Corpus]:
    """`main`, `connectives` for Figure 2, and `held_out`, which may have no files."""
    sample, pairs = settings.sample, settings.long_range
    pieces = min(MEAN_PIECES, (sample.min_pieces + (sample.max_pieces or math.inf)) / 2)
    return {
        "main": Corpus(settings.corpus, settings, (sample.max_sentences or math.inf) * pieces),
        "connectives": Corpus(
            pairs.corpus or settings.corpus, settings, pairs.sentences / 2 * MEAN_PIECES
        ),
        "held_out": Corpus(settings.held_out or [], settings),
    }
