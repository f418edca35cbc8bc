"""An index as it would be without one fold of its training sentences."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bertgrams.index.bleu import BleuTable
from bertgrams.index.centroids import Centroids
from bertgrams.index.likeness import ORDER
from bertgrams.index.matching import Matches, without_own
from bertgrams.text.ragged import Ragged, budgeted

TOKENS_PER_STEP = 32_768


@dataclass
class Corpus:
    """An index's parts, and those of its training sentences that can be left out."""

    centroids: Centroids
    counts: np.ndarray  # [C]
    ngrams: BleuTable | None
    pieces: Ragged
    vectors: Tensor  # [N, d] float16
    folds: np.ndarray  # [S], -1 for a sentence that is never left out
    fewest: int = 1  # uses of a word that keep it in the index
    rows: np.ndarray | None = None  # [N] each token's centroid, where that is not just its nearest

    def _own(self, fold: int | None) -> Ragged:
        return self.pieces[np.flatnonzero(self.folds == fold)]

    def word_counts(self, fold: int | None = None) -> np.ndarray:
        """[V]"""
        words = self.centroids.word_totals(self.counts)
        words -= np.bincount(self._own(fold).ids, minlength=len(words))
        return np.where(words >= self.fewest, words, 0)

    def size(self, fold: int | None = None) -> np.ndarray:
        """Its tokens, and its kinds of piece."""
        words = self.word_counts(fold)
        return np.array([words.sum(), np.count_nonzero(words)]).clip(1)

    def count(self, fold: int, pieces: Ragged) -> np.ndarray:
        """[orders, N] of the n-grams that end at each token."""
        if not self.ngrams:
            return self.word_counts(fold)[None, pieces.ids]
        counts, own = self.ngrams.counts(pieces, ORDER), self._own(fold)
        return counts - BleuTable.fit(own).counts(pieces, ORDER) if len(own) else counts

    def match(self, fold: int, pieces: Ragged, vectors: Tensor, unknown: int | None) -> Matches:
        """Words are independent of each other, so a few go at a time."""
        own = self.pieces.tokens_of(np.flatnonzero(self.folds == fold))
        own = own[np.isin(self.pieces.ids[own], pieces.ids)]
        words, found = np.concatenate([pieces.ids, self.pieces.ids[own]]), Matches.blank(vectors)
        known = (self.word_counts(fold)[words] > 0) & (words != unknown)
        uses = np.bincount(words[known], minlength=len(self.centroids.sizes))
        for step in budgeted(uses + (uses > 0) * self.centroids.sizes, TOKENS_PER_STEP):
            at = np.flatnonzero((words >= step.start) & (words < step.stop) & known)
            counted = at >= len(vectors)
            asked, taken = at[~counted], own[at[counted] - len(vectors)]
            both = torch.cat([vectors[torch.from_numpy(asked)], self.vectors[taken]])
            rows = self.centroids.nearest(words[at], both)
            if self.rows is not None:
                rows[len(asked) :] = torch.from_numpy(self.rows[taken])
            whole = Matches(rows, both, self.centroids.residuals(rows, both))
            rest = without_own(self.centroids, self.counts, words[at], 0 * at, whole, counted)
            found[asked] = rest[: len(asked)]
        return found
