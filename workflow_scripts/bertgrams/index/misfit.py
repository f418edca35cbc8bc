"""How badly a token fits: four signals, each standardised for the token's word, then added.

1. The distance to the nearest BERT-gram, as in the paper.
2. The same after whitening, so that directions in which real text rarely strays count more.
3. How far the residual points the way that it does in bigram babble, which is locally fluent.
4. How far the vector points the way that it does when words are shuffled.

A word that the corpus lacks is compared with the mean of such words.
"""

import numpy as np
import torch
from scipy.special import log_ndtr

from bertgrams.encoder.model import Encoder
from bertgrams.hardware import FrozenLinear
from bertgrams.index.centroids import ROWS_PER_BLOCK
from bertgrams.index.matching import Matches
from bertgrams.storage import Arrays


class Misfit:
    def __init__(self, arrays: Arrays, encoder: Encoder) -> None:
        self.arrays, self.dtype, self.unknown = arrays, encoder.dtype, encoder.tokenizer.unknown
        whitening, self.babble, self.shuffle, self.unseen_centre = (
            torch.tensor(arrays[name], device=encoder.device)
            for name in ("whitening", "babble_direction", "shuffle_direction", "unseen_centre")
        )
        self.whiten = FrozenLinear(whitening.to(self.dtype))

    def signals(self, matches: Matches) -> np.ndarray:
        """[N, 4]"""
        blocks = [torch.empty(0, 4, device=self.babble.device)]
        for start in range(0, len(matches.rows), ROWS_PER_BLOCK):
            part = matches[start : start + ROWS_PER_BLOCK]
            rows, vectors, residuals = (t.to(self.babble.device) for t in vars(part).values())
            vectors = vectors.float()
            residuals = torch.where((rows >= 0)[:, None], residuals, vectors - self.unseen_centre)
            signals = (
                residuals.norm(dim=1),
                self.whiten(residuals.to(self.dtype)).float().norm(dim=1),
                residuals @ self.babble,
                vectors @ self.shuffle,
            )
            blocks.append(torch.stack(signals, dim=1))
        return torch.cat(blocks).cpu().numpy()

    def combine(self, signals: np.ndarray, words: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """[N] higher is worse. The tables' last row is for unseen words."""
        rows = np.where(seen, words, -1)
        return ((signals - self.arrays["word_mean"][rows]) / self.arrays["word_scale"][rows]).sum(1)

    def surprise(self, matches: Matches, words: np.ndarray) -> np.ndarray:
        seen = matches.seen
        return self.surprise_of(self.combine(self.signals(matches), words, seen), words, seen)

    def surprise_of(self, misfit: np.ndarray, words: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """[N] minus the log of a token's tail probability: about 1 for real text, and unbounded.
        An unseen word adds the surprise of being one."""
        mean, scale, unseen_share = self.arrays["misfit_scale"]
        unseen_mean, unseen_scale, grading, unknown_share = self.arrays["unseen_scale"]
        tail = -log_ndtr(
            np.where(seen, (mean - misfit) / scale, (unseen_mean - misfit) / unseen_scale)
        )
        share = np.where(words == self.unknown, unknown_share, unseen_share)
        return np.where(seen, tail, grading * tail - np.log(share))
