"""How badly a token fits: four signals, each standardised for the token's word, then added.

1. The distance to the nearest BERT-gram, as in the paper.
2. The same after whitening, so that directions in which real text rarely strays count more.
3. How far the residual points the way that it does in bigram babble, which is locally fluent.
4. How far the vector points the way that it does when words are shuffled.
"""

import numpy as np
import torch

from bertgrams.encoder.model import Encoder
from bertgrams.hardware import FrozenLinear
from bertgrams.index.centroids import ROWS_PER_BLOCK
from bertgrams.index.matching import Matches
from bertgrams.storage import Arrays


class Misfit:
    def __init__(self, arrays: Arrays, encoder: Encoder) -> None:
        self.arrays, self.dtype = arrays, encoder.dtype
        whitening, self.babble, self.shuffle = (
            torch.tensor(arrays[name], device=encoder.device)
            for name in ("whitening", "babble_direction", "shuffle_direction")
        )
        self.whiten = FrozenLinear(whitening.to(self.dtype))

    def signals(self, matches: Matches) -> np.ndarray:
        """[N, 4]"""
        blocks = [torch.empty(0, 4, device=matches.rows.device)]
        for start in range(0, len(matches.rows), ROWS_PER_BLOCK):
            part = slice(start, start + ROWS_PER_BLOCK)
            residuals = matches.residuals(part)
            signals = (
                residuals.norm(dim=1),
                self.whiten(residuals.to(self.dtype)).float().norm(dim=1),
                residuals @ self.babble,
                matches.vectors[part].float() @ self.shuffle,
            )
            blocks.append(torch.stack(signals, dim=1))
        return torch.cat(blocks).cpu().numpy()

    def combine(self, signals: np.ndarray, words: np.ndarray) -> np.ndarray:
        """[N] higher is worse."""
        return ((signals - self.arrays["word_mean"][words]) / self.arrays["word_scale"][words]).sum(
            1
        )
