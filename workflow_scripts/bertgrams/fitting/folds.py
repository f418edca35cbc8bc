"""Choosing the text that calibrates the scores: passages, each in one of a few folds.

A fold is scored against the index without that fold's own sentences. So the index keeps all of the
corpus, and all of a small corpus calibrates it.
"""

from collections.abc import Container, Iterator, Sequence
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
# Of training text in all folds, whose vectors are held in memory.
MAX_LEFT_OUT, MAX_LEFT_OUT_TOKENS = 30_000, 1_000_000
MAX_IN_FOLDS = 200_000  # sentences, where only a sample of them is trained on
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
        total, mean_length = pool.extent(held_out)
        left_out = min(MAX_LEFT_OUT, MAX_LEFT_OUT_TOKENS / mean_length)
        room = min(left_out * max(1, total / trained), MAX_IN_FOLDS)
        self.length, self.spans = _WHOLE, _fitting(pool.spans(_WHOLE, held_out), room)
        self.spans.sort(key=lambda span: -span.sentences)  # so that both halves get large ones
        found = sum(span.sentences for span in self.spans)
        if len(self.spans) < 3 or found < max(min(total, room) / 2, 1.5 * self.spans[0].sentences):
            self.length = min(-(-total // FOLDS), MAX_STRETCH, int(room // FOLDS))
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
    trained: Sequence[Pooled],
    first_row: int,
    tested: Container[int],
    new_tokens: int,
) -> int:
    """`trained` are the folds' training sentences, from `first_row` of that split on. `tested` are
    families that must stay unseen. Any other sentence has to be embedded, so `new_tokens` bounds
    those. Training sentences in no passage follow, in run -1: an export leaves them out too."""
    rows = {sentence.key: row for row, sentence in enumerate(trained, first_row)}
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
    ranked = {own.key for run in runs for own in run}
    runs.append([own for own in trained if own.key not in ranked])
    found = list(chain.from_iterable(runs))
    table = split_table([own.text for own in found], Ragged.of([own.ids.tolist() for own in found]))
    for name, column in {
        "fold": [folds.of(own) for own in found],
        "run": np.repeat([*range(len(runs) - 1), -1], [len(run) for run in runs]),
        "row": [rows.get(own.key, -1) for own in found],
    }.items():
        table = table.append_column(name, [column])
    with atomic(path) as partial:
        pq.write_table(table, partial, compression="zstd")
    return len(ranked)


@dataclass
class Passages:
    pieces: Ragged
    fold: np.ndarray  # [S]
    run: np.ndarray  # [S] consecutive sentences share a number
    row: np.ndarray  # [S] in the training split; negative for a sentence that is not there

    @classmethod
    def of(cls, table: pa.Table) -> Passages:
        columns = (table[name].to_numpy() for name in ("fold", "run", "row"))
        return cls(Ragged.of(table["pieces"].to_pylist()), *columns)

    def ranked(self) -> Passages:
        rows = np.flatnonzero(self.run >= 0)
        return Passages(self.pieces[rows], self.fold[rows], self.run[rows], self.row[rows])

    @cached_property
    def halves(self) -> np.ndarray:
        """[S] 0 or 1. Signals that are fitted on one half are ranked on the other."""
        folds = np.unique(self.fold, return_inverse=True)[1]
        return (folds if folds.any() else np.arange(len(folds))) % 2
