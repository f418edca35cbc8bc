"""Drawing seeded, disjoint train, calibration and test splits from a corpus."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.parquet as pq
import xxhash

from bertgrams.errors import BertgramsError
from bertgrams.fitting.folds import MAX_RANKED_TOKENS, Folds, write_passages
from bertgrams.fitting.language import check_language
from bertgrams.fitting.pool import Pooled, SentencePool, sentence_pool
from bertgrams.fitting.splits import ROWS_PER_GROUP, SCHEMA, SPLITS, split_table
from bertgrams.progress import log
from bertgrams.readers.records import Record
from bertgrams.storage import atomic, write_arrays
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged

if TYPE_CHECKING:
    from bertgrams.settings import Sampling, Settings

FEWEST = {"train": 20, "calibration": 10, "test": 5}
MIN_NEW_TOKENS = 20_000  # that calibration may embed beyond the training split
MIN_DOCUMENTS_PER_SPLIT = 3  # fewer would show one author's habits


def _quotas(own: int, given: int | None, settings: Sampling) -> dict[str, int]:
    """How many sentences each split gets, from `own` and perhaps `given` held-out ones."""
    total = min(own, settings.max_sentences or own)

    def size(split: str, wanted: float) -> int:
        return max(FEWEST[split], min(int(wanted), settings.max_held_out))

    if given is not None:
        test = size("test", given / 4)
        return {
            "train": total,
            "calibration": min(given - test, settings.max_held_out),
            "test": test,
        }
    shares = {"calibration": settings.calibration_share, "test": settings.test_share}
    held = {split: size(split, share * total) for split, share in shares.items()}
    return {"train": total - sum(held.values())} | held


def _held_out_documents(
    pool: SentencePool, quotas: dict[str, int], available: int
) -> dict[int, str]:
    """Whole documents for the test split, and then for calibration, while there are enough."""
    chosen: dict[int, str] = {}
    documents = pool.documents()
    for split in ("test", "calibration"):
        wanted, found, own = quotas[split] * available / sum(quotas.values()), 0, {}
        for document, size in documents:
            if size <= wanted / 2:
                own[document], found = split, found + size
            if found >= wanted:
                break
        if found < wanted or len(own) < MIN_DOCUMENTS_PER_SPLIT:
            break
        chosen |= own
    return chosen


class _SplitWriter:
    def __init__(self, writer: pq.ParquetWriter, vocabulary: int) -> None:
        self.writer, self.rows, self.digest = writer, 0, xxhash.xxh3_64()
        self.counts = np.zeros(vocabulary, np.int64)
        self.pending: list[Pooled] = []

    def add(self, sentence: Pooled) -> None:
        self.rows += 1
        self.pending.append(sentence)
        if len(self.pending) == ROWS_PER_GROUP:
            self.flush()

    def flush(self) -> None:
        if self.pending:
            ids = [sentence.ids for sentence in self.pending]
            pieces = Ragged(np.concatenate(ids), np.array([len(row) for row in ids]))
            self.writer.write_table(split_table([own.text for own in self.pending], pieces))
            self.counts += np.bincount(pieces.ids, minlength=len(self.counts))
            self.digest.update(pieces.ids.tobytes())
            self.pending = []


def _deal(
    pool: SentencePool, quotas: dict[str, int], documents: dict[int, str], held_out_given: bool
) -> Iterator[tuple[str, Pooled]]:
    """Each sentence that is kept, with its split. Near-duplicates go together."""
    left = dict(quotas)
    rest = ("train",) if "calibration" in documents.values() else ("calibration", "train")
    for _, members in groupby(pool.shuffled(), lambda sentence: sentence.family):
        family = list(members)
        choices: tuple[str, ...] = ("test", "calibration", "train")
        if documents:
            choices = (own,) if (own := documents.get(family[0].document)) else rest
        elif held_out_given:
            choices = ("test", "calibration") if family[0].held_out else ("train",)
        if split := next((split for split in choices if left[split] > 0), None):
            yield from ((split, sentence) for sentence in family[: left[split]])
            left[split] -= len(family)
        if max(left.values()) <= 0:
            return


def _write_splits(
    dealt: Iterable[tuple[str, Pooled]], folds: Folds, writers: Mapping[str, _SplitWriter]
) -> tuple[list[Pooled], set[int]]:
    """Returns the training sentences that are in folds, and the folds' families in the test split.
    The former come last, so that calibration finds their vectors in the last shards."""
    last, tested = [], set()
    for split, sentence in dealt:
        in_fold = folds.of(sentence) >= 0
        if in_fold and split == "train":
            last.append(sentence)
            continue
        writers[split].add(sentence)
        if in_fold and split == "test":
            tested.add(sentence.family)
    for sentence in last:
        writers["train"].add(sentence)
    for writer in writers.values():
        writer.flush()
    return last, tested


def _too_small(pool: SentencePool, own: int, given: int | None) -> BertgramsError:
    return BertgramsError(
        f"the corpus is too small: kept {own:,} sentences"
        + ("" if given is None else f" and {given:,} held-out ones")
        + f", dropped {_listed(pool.dropped)}. It needs {_listed(FEWEST)} sentences, not counting "
        "near-duplicates. Add text, or widen sample.min_pieces and sample.max_pieces."
    )


def draw_splits(
    records: Iterable[Record],
    held_out: Iterable[Record] | None,
    tokenizer: PieceTokenizer,
    settings: Settings,
    paths: Mapping[str, Path],
) -> dict[str, Any]:
    """Write each split, the calibration's `passages` and the training `counts` to `paths`.
    Returns what was kept and dropped."""
    sample, language = settings.sample, settings.reading.language
    window = sample.min_pieces, sample.max_pieces
    with sentence_pool(paths["train"], settings.seed) as pool, ExitStack() as stack:
        pool.add(records, tokenizer, language, window)
        if held_out is not None:
            pool.add(held_out, tokenizer, language, window, True)
        own, others = pool.settle()
        given = None if held_out is None else others
        quotas = _quotas(own, given, sample)
        if any(quotas[split] < FEWEST[split] for split in SPLITS):
            raise _too_small(pool, own, given)
        written_in = check_language((s.text for s in pool.shuffled()), settings.encoder.language)
        documents = _held_out_documents(pool, quotas, own) if given is None else {}
        folds, writers = Folds(pool, quotas["train"], given is not None), {}
        for split in SPLITS:
            partial = stack.enter_context(atomic(paths[split]))
            writer = stack.enter_context(pq.ParquetWriter(partial, SCHEMA, use_dictionary=False))
            writers[split] = _SplitWriter(writer, tokenizer.size)
        dealt = _deal(pool, quotas, documents, given is not None)
        last, tested = _write_splits(dealt, folds, writers)
        train, kept = writers["train"], {split: writers[split].rows for split in SPLITS}
        tokens, first = int(train.counts.sum()), train.rows - len(last)
        new_tokens = max(tokens // 4, MIN_NEW_TOKENS) if given is None else MAX_RANKED_TOKENS
        ranked = write_passages(paths["passages"], pool, folds, last, first, tested, new_tokens)
        if ranked < FEWEST["calibration"] or not all(kept.values()):
            raise _too_small(pool, own, given)
    left_out = np.array([folds.of(sentence) for sentence in last], np.int64)
    write_arrays(paths["counts"], {"counts": train.counts, "folds": left_out})
    pool.dropped["beyond the sample's size"] = own + others - sum(kept.values())
    log.info("kept %s sentences; dropped %s", _listed(kept), _listed(pool.dropped))
    return {
        "kept": kept,
        "dropped": dict(+pool.dropped),
        "split_by": "document" if documents else "sentence" if given is None else "held_out",
        "calibrated_on": {
            "sentences": ranked,
            "by": "document" if folds.by_document else "stretch",
        },
        "tokens": tokens,
        "language": language,
        "written_in": written_in,
        "encoder_is_blind_to": tokenizer.blind_spots(),
        "fingerprint": train.digest.hexdigest(),
    }


def draw_of_length(
    records: Iterable[Record],
    tokenizer: PieceTokenizer,
    length: int,
    count: int,
    language: str,
    seed: int,
    path: Path,
) -> None:
    """Write up to `count` sentences of exactly `length` pieces."""
    with sentence_pool(path, seed) as pool:
        pool.add(records, tokenizer, language, (length, length))
        if not pool.settle()[0]:
            raise BertgramsError(f"no sentence has {length} pieces; change perturbation.length")
        with atomic(path) as partial, pq.ParquetWriter(partial, SCHEMA) as file:
            writer = _SplitWriter(file, tokenizer.size)
            for sentence in islice(pool.shuffled(), count):
                writer.add(sentence)
            writer.flush()


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
