"""Sentences of word-piece ids, stored end to end."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise

import numpy as np


def spans(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The concatenation of range(start, start + length) for every pair."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal neighbours begins."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])


def budgeted(costs: np.ndarray, budget: float) -> Iterator[slice]:
    """Cut a sequence into consecutive slices of about equal cost, each near or under `budget`."""
    if len(costs) == 0:
        return
    ends = np.cumsum(costs)
    parts = max(1, int(np.ceil(ends[-1] / budget)))
    cuts = np.searchsorted(ends, np.arange(1, parts) * (ends[-1] / parts), side="right")
    for start, stop in pairwise(sorted({0, *cuts.tolist(), len(costs)})):
        yield slice(start, stop)


@dataclass(frozen=True)
class Ragged:
    """S sentences with N tokens in all. Per-token results everywhere follow the order of `ids`."""

    ids: np.ndarray  # [N]
    lengths: np.ndarray  # [S]

    @classmethod
    def of(cls, sentences: Sequence[Sequence[int]]) -> Ragged:
        lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
        return cls(np.fromiter(chain.from_iterable(sentences), np.int32), lengths)

    @classmethod
    def joined(cls, parts: Sequence[Ragged]) -> Ragged:
        return cls(
            np.concatenate([p.ids for p in parts]), np.concatenate([p.lengths for p in parts])
        )

    @classmethod
    def groups(cls, sizes: np.ndarray) -> Ragged:
        """Consecutive rows of something else, in groups of these sizes."""
        return cls(np.arange(sizes.sum()), sizes)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, rows: np.ndarray | slice) -> Ragged:
        return Ragged(self.ids[self.tokens_of(rows)], self.lengths[rows])

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def sentence(self) -> np.ndarray:
        """[N] the sentence that each token belongs to."""
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def position(self) -> np.ndarray:
        """[N] each token's place in its sentence, from 0."""
        return spans(np.zeros_like(self.lengths), self.lengths)

    def tokens_of(self, rows: np.ndarray | slice) -> np.ndarray:
        return spans(self.starts[rows], self.lengths[rows])

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.sentence, values, len(self))

    def means(self, values: np.ndarray) -> np.ndarray:
        """[S] the mean of per-token values in each sentence; 0 for an empty one."""
        return self.sums(values) / np.maximum(self.lengths, 1)

    def padded(self, values: np.ndarray) -> np.ndarray:
        """[S, T] per-token values, with zeros after each sentence's end."""
        grid = np.zeros((len(self), self.lengths.max(initial=0)), values.dtype)
        grid[self.sentence, self.position] = values
        return grid

    def windows(self, limit: int) -> tuple[Ragged, np.ndarray]:
        """The same tokens with long sentences cut into equal parts, and each part's sentence."""
        parts = Ragged(self.ids, -(-self.lengths // limit))
        length, count = self.lengths[parts.sentence], parts.lengths[parts.sentence]
        return Ragged(self.ids, length // count + (parts.position < length % count)), parts.sentence

    def tolist(self) -> list[list[int]]:
        ids, bounds = self.ids.tolist(), [*self.starts.tolist(), len(self.ids)]
        return [ids[start:end] for start, end in pairwise(bounds)]

    def distinct(self) -> tuple[Ragged, np.ndarray]:
        """The distinct sentences, and for each sentence its row among them."""
        rows: dict[tuple[int, ...], int] = {}
        inverse = [rows.setdefault(tuple(ids), len(rows)) for ids in self.tolist()]
        return Ragged.of(list(rows)), np.array(inverse, np.int64)
