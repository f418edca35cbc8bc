"""What the rules need to know before any job runs: the corpora, and how many jobs each gets."""

import glob
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bertgrams.privacy import privacy_mask
from bertgrams.readers.locations import (
    corpus_files,
    estimate_tokens,
    is_austen,
    is_downloaded,
    listed,
)
from bertgrams.settings import Paths, Settings
from bertgrams.storage import data_fingerprint, read_json

MEAN_PIECES = 30  # of a sentence, where no window says less
AUSTEN_TOKENS = 1_000_000


def label(locations: Paths) -> str:
    """For captions and reports, which must not give away a user's folders."""
    names = listed(locations)
    return ", ".join(Path(name).name for name in names[:3]) + ", ..." * (len(names) > 3)


def shown_settings(settings: Settings) -> dict[str, Any]:
    """All of them, with each path cut down to its last part."""
    values = settings.model_dump()
    for section, key in (
        (values, "corpus"),
        (values, "held_out"),
        (values, "against"),
        (values["long_range"], "corpus"),
        *((values["pool"], key) for key in ("files", "index", "encoder", "relative_to")),
    ):
        section[key] = section[key] and label(section[key])
    for section, key in (
        (values["encoder"], "name"),
        (values["evaluation"], "judge"),
        (values["background"], "writer"),
    ):
        if section[key] and Path(section[key]).expanduser().is_dir():
            section[key] = label(section[key])
    return values


@dataclass
class Source:
    """The text that one setting names.

    Files that are at hand are tracked by their content, so moving them reruns nothing. A source
    is `fetched` if it must be downloaded, or if an outer workflow's rule may make it. Then only
    the `fetch_corpus` job reads it, and the rest go by that job's listing.
    """

    name: str
    locations: list[str]
    imported: bool  # these rules are part of another workflow
    listing: Callable[[str], str]  # from a source's name to that job's output

    def __post_init__(self) -> None:
        self.local = [name for name in self.locations if not is_downloaded(name)]
        self.fetched = self.local != self.locations or (self.imported and bool(self.local))
        # At once, so that a mistyped path fails before any job.
        self.files = [] if self.fetched else [f.absolute() for f in corpus_files(self.locations)]

    @property
    def inputs(self) -> list[str]:
        """Of `fetch_corpus`: the paths that a rule might make."""
        paths = [str(Path(name).expanduser()) for name in self.local]
        return [path for path in paths if self.imported and not glob.has_magic(path)]

    def local_files(self) -> list[Path]:
        """Not kept, since an outer rule may write them while the workflow runs."""
        return corpus_files(self.local) if all(Path(p).exists() for p in self.inputs) else []

    @cached_property
    def _privacy_at_hand(self) -> int:
        return privacy_mask(self.files)

    @property
    def privacy(self) -> int:
        return privacy_mask(self.local_files()) if self.fetched else self._privacy_at_hand

    @cached_property
    def fingerprint(self) -> str:
        return data_fingerprint(self.files)

    @property
    def size_is_known(self) -> bool:
        return not self.fetched or all(map(is_austen, self.locations))

    @cached_property
    def _known_tokens(self) -> int:
        return AUSTEN_TOKENS if self.fetched else estimate_tokens(self.files)

    @property
    def tokens(self) -> int:
        if self.size_is_known:
            return self._known_tokens
        listing = Path(self.listing(self.name))
        return read_json(listing)["tokens"] if listing.exists() else 0


@dataclass
class Corpus:
    """Sizes are estimates from the files, so shards and buckets never depend on `-j`."""

    source: Source
    settings: Settings
    max_tokens: float

    @property
    def tokens(self) -> int:
        return max(1, int(min(self.source.tokens, self.max_tokens)))

    @property
    def shards(self) -> int:
        return math.ceil(self.tokens / self.settings.jobs.tokens_per_shard)

    @property
    def buckets(self) -> int:
        return math.ceil(self.tokens / self.settings.jobs.tokens_per_bucket)


def plan_sources(
    settings: Settings, imported: bool, listing: Callable[[str], str]
) -> dict[str, Source]:
    """`corpus`; `held_out`, `against` and `pool`, perhaps empty; and `long_range` for Figure 2."""

    def source(name: str, given: Paths | None) -> Source:
        return Source(name, listed(given), imported, listing)

    corpus, pairs = source("corpus", settings.corpus), settings.long_range.corpus
    return {
        "corpus": corpus,
        "held_out": source("held_out", settings.held_out),
        "against": source("against", settings.against),
        "pool": source("pool", settings.pool.files),
        "long_range": source("long_range", pairs) if pairs else corpus,
    }


def plan_corpora(settings: Settings, sources: dict[str, Source]) -> dict[str, Corpus]:
    """What is embedded and clustered: `main`, and `connectives` for Figure 2."""
    sample, pairs = settings.sample, settings.long_range.sentences / 2
    pieces = min(MEAN_PIECES, (sample.min_pieces + (sample.max_pieces or math.inf)) / 2)
    return {
        "main": Corpus(sources["corpus"], settings, (sample.max_sentences or math.inf) * pieces),
        "connectives": Corpus(sources["long_range"], settings, pairs * MEAN_PIECES),
    }
