"""Drawing seeded, disjoint train, calibration and test splits from a corpus."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.parquet as pq
import xxhash

from bertgrams.errors import BertgramsError
from bertgrams.fitting.pool import SentencePool, sentence_pool
from bertgrams.fitting.splits import ROWS_PER_GROUP, SCHEMA, SPLITS, split_table
from bertgrams.progress import log
from bertgrams.readers.records import Record
from bertgrams.storage import atomic, write_arrays
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged

if TYPE_CHECKING:
    from bertgrams.settings import Sampling

FEWEST = {"train": 20, "calibration": 10, "test": 5}
MIN_DOCUMENTS_PER_SPLIT = 3  # fewer would calibrate to one author's habits


def _quotas(own: int, given: int | None, settings: "Sampling") -> dict[str, int]:
    """How many sentences each split gets, from `own` and perhaps `given` held-out ones."""
    total = min(own, settings.max_sentences or own)
    shares = {"calibration": settings.calibration_share, "test": settings.test_share}
    base = total if given is None else given / sum(shares.values())
    held = {
        split: max(FEWEST[split], min(int(share * base), settings.max_held_out))
        for split, share in shares.items()
    }
    if given is None:
        return {"train": total - sum(held.values())} | held
    return {"train": total} | held | {"calibration": min(held["calibration"], given - held["test"])}


def _held_out_documents(
    pool: SentencePool, quotas: dict[str, int], available: int
) -> dict[int, str]:
    """Whole documents for calibration and test, or none if there are not enough of them."""
    chosen: dict[int, str] = {}
    documents = pool.documents()
    for split in ("calibration", "test"):
        wanted, found, count = quotas[split] * available / sum(quotas.values()), 0, 0
        for document, size in documents:
            if size <= wanted / 2:
                chosen[document], found, count = split, found + size, count + 1
            if found >= wanted:
                break
        if found < wanted or count < MIN_DOCUMENTS_PER_SPLIT:
            return {}
    return chosen


class _SplitWriter:
    def __init__(self, writer: pq.ParquetWriter, vocabulary: int) -> None:
        self.writer, self.rows, self.digest = writer, 0, xxhash.xxh3_64()
        self.counts = np.zeros(vocabulary, np.int64)
        self.pending: list[tuple[str, np.ndarray]] = []

    def add(self, text: str, ids: np.ndarray) -> None:
        self.rows += 1
        self.pending.append((text, ids))
        if len(self.pending) == ROWS_PER_GROUP:
            self.flush()

    def flush(self) -> None:
        if self.pending:
            texts, ids = zip(*self.pending, strict=True)
            pieces = Ragged(np.concatenate(ids), np.array([len(row) for row in ids]))
            self.writer.write_table(split_table(list(texts), pieces))
            self.counts += np.bincount(pieces.ids, minlength=len(self.counts))
            self.digest.update(pieces.ids.tobytes())
            self.pending = []


def _deal(
    pool: SentencePool,
    writers: dict[str, _SplitWriter],
    quotas: dict[str, int],
    documents: dict[int, str],
    held_out_given: bool,
) -> None:
    remaining = sum(quotas.values())
    for document, held_out, text, ids in pool.shuffled():
        choices: tuple[str, ...] = ("test", "calibration", "train")
        if documents:
            choices = (documents.get(document, "train"),)
        elif held_out_given:
            choices = ("test", "calibration") if held_out else ("train",)
        for split in choices:
            if writers[split].rows < quotas[split]:
                writers[split].add(text, ids)
                remaining -= 1
                break
        if not remaining:
            return


def draw_splits(
    records: Iterable[Record],
    held_out: Iterable[Record] | None,
    tokenizer: PieceTokenizer,
    settings: "Sampling",
    language: str,
    seed: int,
    paths: Mapping[str, Path],
) -> dict[str, Any]:
    """Write each split and the training `counts` to `paths`; returns what was kept and dropped."""
    window = settings.min_pieces, settings.max_pieces
    with sentence_pool(paths["train"], seed) as pool, ExitStack() as stack:
        own = pool.add(records, tokenizer, language, window)
        given = None if held_out is None else pool.add(held_out, tokenizer, language, window, True)
        quotas, available = _quotas(own, given, settings), own + (given or 0)
        if any(quotas[split] < FEWEST[split] for split in SPLITS):
            raise BertgramsError(
                f"the corpus is too small: kept {own:,} sentences"
                + ("" if given is None else f" and {given:,} held-out ones")
                + f", dropped {_listed(pool.dropped)}. It needs {_listed(FEWEST)} sentences. Add "
                "text, or widen sample.min_pieces and sample.max_pieces."
            )
        documents = _held_out_documents(pool, quotas, own) if given is None else {}
        writers = {}
        for split in SPLITS:
            partial = stack.enter_context(atomic(paths[split]))
            writer = stack.enter_context(pq.ParquetWriter(partial, SCHEMA, use_dictionary=False))
            writers[split] = _SplitWriter(writer, tokenizer.size)
        _deal(pool, writers, quotas, documents, given is not None)
        for split in SPLITS:
            writers[split].flush()
    write_arrays(paths["counts"], {"counts": writers["train"].counts})
    kept = {split: writers[split].rows for split in SPLITS}
    pool.dropped["beyond the sample's size"] = available - sum(kept.values())
    log.info("kept %s sentences; dropped %s", _listed(kept), _listed(pool.dropped))
    return {
        "kept": kept,
        "dropped": dict(+pool.dropped),
        "split_by": "document" if documents else "sentence" if given is None else "held_out",
        "tokens": int(writers["train"].counts.sum()),
        "language": language,
        "fingerprint": writers["train"].digest.hexdigest(),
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
        if not pool.add(records, tokenizer, language, (length, length)):
            raise BertgramsError(f"no sentence has {length} pieces; change perturbation.length")
        with atomic(path) as partial, pq.ParquetWriter(partial, SCHEMA) as file:
            writer = _SplitWriter(file, tokenizer.size)
            for _, _, text, ids in islice(pool.shuffled(), count):
                writer.add(text, ids)
            writer.flush()


def _listed(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count) or "none"
