"""Halving a set of two-clause sentences, and making fakes by exchanging their second clauses."""

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.errors import BertgramsError
from bertgrams.fitting.pool import seeded_key
from bertgrams.fitting.splits import ROWS_PER_GROUP, SCHEMA, read_pieces, split_table
from bertgrams.paper.connectives import Clauses
from bertgrams.progress import log
from bertgrams.storage import atomic, write_arrays
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged, spans

FEWEST_PAIRS = 5
SENTENCES_PER_STEP = 512  # even, so that partners stay together


def _draw(found: Iterable[Clauses], size: int, seed: int) -> list[Clauses]:
    """A seeded sample in random order. No clause occurs twice, so no fake is a real sentence."""
    keyed = ((seeded_key("".join(clauses).encode(), seed), clauses) for clauses in found)
    seen: set[str] = set()
    drawn = []
    for _, clauses in heapq.nsmallest(size, keyed):
        parts = (clauses.first.lower(), clauses.second.lower())
        if seen.isdisjoint(parts):
            seen.update(parts)
            drawn.append(clauses)
    return drawn


def _partnered(sentences: Iterable[Clauses]) -> list[Clauses]:
    """Consecutive pairs with the same connective. A sentence with no partner is left out."""
    waiting: dict[str, Clauses] = {}
    pairs = []
    for clauses in sentences:
        if partner := waiting.pop(clauses.connective, None):
            pairs += [partner, clauses]
        else:
            waiting[clauses.connective] = clauses
    return pairs


def _write(path: Path, sentences: Sequence[Clauses], tokenizer: PieceTokenizer) -> np.ndarray:
    """A split, with the pieces at which each connective starts and ends. Returns piece counts."""
    schema = pa.schema([*SCHEMA, ("start", pa.int64()), ("end", pa.int64())])
    counts = np.zeros(tokenizer.size, np.int64)
    with atomic(path) as partial, pq.ParquetWriter(partial, schema) as writer:
        for row in range(0, len(sentences), ROWS_PER_GROUP):
            block = sentences[row : row + ROWS_PER_GROUP]
            texts = [["".join(clauses[:parts]) for clauses in block] for parts in (1, 2, 3)]
            first, joined, whole = map(tokenizer.encode, texts)
            columns = [*split_table(texts[2], whole).columns, first.lengths, joined.lengths]
            writer.write_table(pa.table(columns, schema=schema))
            counts += np.bincount(whole.ids, minlength=len(counts))
    return counts


def halve(
    found: Iterable[Clauses],
    size: int,
    seed: int,
    tokenizer: PieceTokenizer,
    paths: Mapping[str, Path],
) -> None:
    """Write one half as `train`, with its `counts`, and the other as paired `clauses`."""
    drawn = _draw(found, size, seed)
    train, tested = drawn[::2], _partnered(drawn[1::2])
    if len(tested) < 2 * FEWEST_PAIRS:
        raise BertgramsError(
            f"Figure 2 needs {FEWEST_PAIRS} pairs of English sentences with the same connective, "
            f"and found {len(tested) // 2}. Give a larger `long_range.corpus`."
        )
    write_arrays(paths["counts"], {"counts": _write(paths["train"], train, tokenizer)})
    _write(paths["clauses"], tested, tokenizer)
    log.info("%d sentences to fit on, and %d real ones to test", len(train), len(tested))


@dataclass
class Aligned:
    """Sentences whose connective is the pieces from `start` up to `end`. Rows 2i and 2i + 1 are
    partners."""

    pieces: Ragged
    start: np.ndarray
    end: np.ndarray

    @property
    def partner(self) -> np.ndarray:
        return np.arange(len(self.pieces)) ^ 1

    @property
    def offsets(self) -> np.ndarray:
        """[N] each token's position relative to the connective, all of which is at 0."""
        position, row = self.pieces.position, self.pieces.sentence
        return np.minimum(position - self.start[row], 0) + np.maximum(
            position - self.end[row] + 1, 0
        )

    def exchanged(self) -> Aligned:
        """Each first clause and connective, followed by its partner's second clause."""
        pieces, partner = self.pieces, self.partner
        starts = np.stack([pieces.starts, (pieces.starts + self.end)[partner]], axis=1)
        lengths = np.stack([self.end, (pieces.lengths - self.end)[partner]], axis=1)
        fakes = Ragged(pieces.ids[spans(starts.ravel(), lengths.ravel())], lengths.sum(1))
        return Aligned(fakes, self.start, self.end)


def read_aligned(path: Path) -> Iterator[Aligned]:
    pieces, table = read_pieces(path), pq.read_table(path, columns=["start", "end"])
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    for row in range(0, len(pieces), SENTENCES_PER_STEP):
        rows = slice(row, row + SENTENCES_PER_STEP)
        yield Aligned(pieces[rows], start[rows], end[rows])
