"""Choosing the text that calibrates the scores: passages, each in one of a few folds.

A fold is scored against the index without that fold's own sentences. So the index keeps all of the
corpus, and all of a small corpus calibrates it.
"""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.fitting.pool import Pooled, SentencePool, Span
from bertgrams.fitting.splits import split_table
from bertgrams.storage import atomic
from bertgrams.text.ragged import Ragged

FOLDS = 10
MAX_LEFT_OUT = 30_000  # training sentences in all folds: their vectors are held in memory
MAX_STRETCH = 400  # sentences that are left out together, where documents cannot be
MAX_RUN = 40  # consecutive sentences in a passage
MAX_RANKED_SENTENCES, MAX_RANKED_TOKENS = 10_000, 150_000
_WHOLE = 2**40  # a span this long is a whole document


def _fitting(spans: Iterator[Span], room: float) -> list[Span]:
    chosen = []
    for span in spans:
        if span.sentences <= room:
            chosen.append(span)
            room -= span.sentences
        if room < 1:
            break
    return chosen


class Folds:
    """Whole documents where there are three or more and none dwarfs the rest; else stretches."""

    def __init__(self, pool: SentencePool, trained: int, held_out: bool) -> None:
        documents, total, largest = pool.extent(held_out)
        room = MAX_LEFT_OUT * max(1, total / trained)
        self.length, self.spans = _WHOLE, []
        if documents >= 3 and largest <= total * 2 / 3:
            self.spans = _fitting(pool.spans(_WHOLE, held_out), room)
        if len(self.spans) < 3 or sum(s.sentences for s in self.spans) < min(total, room) / 2:
            self.length = min(-(-total // FOLDS), MAX_STRETCH)
            self.spans = _fitting(pool.spans(self.length, held_out), room)
        loads, self._fold = np.zeros(FOLDS), {}
        for span in self.spans:
            fold = self._fold[span[:2]] = int(loads.argmin())
            loads[fold] += span.sentences

    @property
    def by_document(self) -> bool:
        return self.length == _WHOLE

    def of(self, sentence: Pooled | Span) -> int:
        """Its fold, or -1."""
        position = sentence.start if isinstance(sentence, Span) else sentence.position
        return self._fold.get((sentence.document, position // self.length * self.length), -1)

    def runs(self, seed: int) -> list[Span]:
        """Short passages from all over the folds, in a seeded order."""
        found = [
            Span(span.document, start, min(start + MAX_RUN, span.stop), 0)
            for span in self.spans
            for start in range(span.start, span.stop, MAX_RUN)
        ]
        return [found[n] for n in np.random.default_rng(seed).permutation(len(found))]


def write_passages(
    path: Path,
    pool: SentencePool,
    folds: Folds,
    rows: Mapping[int, int],
    tested: Container[int],
    new_tokens: int,
) -> int:
    """`rows` has the training split's row for each key in a fold; `tested`, the families that
    must stay unseen. Any other sentence has to be embedded, so `new_tokens` bounds those."""
    runs: list[list[Pooled]] = []
    sentences = tokens = 0
    for span in folds.runs(pool.seed):
        runs.append([own for own in pool.passage(span) if own.family not in tested])
        sentences += len(runs[-1])
        tokens += sum(len(own.ids) for own in runs[-1])
        new_tokens -= sum(len(own.ids) for own in runs[-1] if own.key not in rows)
        full = sentences > MAX_RANKED_SENTENCES or tokens > MAX_RANKED_TOKENS or new_tokens < 0
        if full and len(runs) >= FOLDS:
            break
    found = list(chain.from_iterable(runs))
    table = split_table([own.text for own in found], Ragged.of([own.ids.tolist() for own in found]))
    for name, column in {
        "fold": [folds.of(own) for own in found],
        "run": np.repeat(np.arange(len(runs)), [len(run) for run in runs]),
        "row": [rows.get(own.key, -1) for own in found],
    }.items():
        table = table.append_column(name, [column])
    with atomic(path) as partial:
        pq.write_table(table, partial, compression="zstd")
    return len(found)


@dataclass
class Passages:
    pieces: Ragged
    fold: np.ndarray  # [S]
    run: np.ndarray  # [S] consecutive sentences share a number
    row: np.ndarray  # [S] in the training split; negative for a sentence that is not there

    @classmethod
    def of(cls, table: pa.Table) -> "Passages":
        columns = (table[name].to_numpy() for name in ("fold", "run", "row"))
        return cls(Ragged.of(table["pieces"].to_pylist()), *columns)

    @cached_property
    def halves(self) -> np.ndarray:
        """[S] 0 or 1. Signals that are fitted on one half are ranked on the other."""
        folds = np.unique(self.fold, return_inverse=True)[1]
        return (folds if folds.any() else np.arange(len(folds))) % 2
