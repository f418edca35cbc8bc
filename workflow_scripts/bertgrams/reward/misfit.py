"""How badly a token fits: four signals, each standardised for the token's word, then added.

1. The distance to the nearest BERT-gram, as in the paper.
2. The same after whitening, so that directions in which real text rarely strays count more.
3. How far the residual points the way that it does in bigram babble, which is locally fluent.
4. How far the vector points the way that it does when words are shuffled.
"""

import numpy as np
import torch
from torch import Tensor

from bertgrams.corpus.ragged import Ragged
from bertgrams.hardware import FrozenLinear
from bertgrams.reward.babble import bigram_walks, shuffled_words
from bertgrams.reward.centroids import ROWS_PER_BLOCK, Centroids
from bertgrams.reward.encoder import Encoder
from bertgrams.reward.matching import Matches, match
from bertgrams.storage import Arrays

PRIOR_TOKENS = 20  # a word's statistics start from this many tokens' worth of its band's
MAX_BAND = 10  # words are banded by the logarithm, base 2, of their corpus count
MAX_BABBLE_TOKENS = 30_000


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


def _shrunk(covariance: Tensor, share: float) -> Tensor:
    ridge = share * covariance.diagonal().mean() + 1e-6
    return covariance.cpu().double() + ridge.item() * torch.eye(len(covariance))


def _discriminant(real: Tensor, noise: Tensor) -> np.ndarray:
    """Fisher's direction from real tokens towards noise."""
    covariance = (torch.cov(real.T, correction=0) + torch.cov(noise.T, correction=0)) / 2
    gap = (noise.mean(0) - real.mean(0)).cpu().double()
    return torch.linalg.solve(_shrunk(covariance, 0.1), gap).float().numpy()


def _word_means(values: np.ndarray, words: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """[V, 4] each word's mean, shrunk towards its band's, and that towards the overall mean."""
    mean = values.sum(0, keepdims=True) / max(len(values), 1)
    for groups, prior_of in ((bands[words], np.zeros(MAX_BAND + 1, int)), (words, bands)):
        sums = PRIOR_TOKENS * mean[prior_of]
        np.add.at(sums, groups, values)
        mean = sums / (np.bincount(groups, minlength=len(sums)) + PRIOR_TOKENS)[:, None]
    return mean.astype(np.float32)


def fit_misfit(
    encoder: Encoder, centroids: Centroids, counts: np.ndarray, real: Ragged, seed: int
) -> Misfit:
    """Estimate everything from held-out sentences. `counts` are the words' corpus counts."""
    rng = np.random.default_rng(seed)
    few = real[: max(1, int(np.searchsorted(real.starts, MAX_BABBLE_TOKENS)))]
    matches = match(encoder, centroids, real)
    residuals = matches.residuals()
    spread, axes = torch.linalg.eigh(_shrunk(residuals.T @ residuals / len(residuals), 0.02))
    babble = match(encoder, centroids, bigram_walks(few, rng)).residuals()
    shuffled = encoder.embed(shuffled_words(few, rng)).float()
    arrays = {
        "whitening": (axes * spread.rsqrt()).T.float().numpy(),
        "babble_direction": _discriminant(residuals, babble),
        "shuffle_direction": _discriminant(matches.vectors.float(), shuffled),
    }
    misfit, seen = Misfit(arrays, encoder), (matches.rows >= 0).cpu().numpy()
    signals, words = misfit.signals(matches)[seen].astype(np.float64), real.ids[seen]
    bands = np.minimum(np.log2(np.maximum(counts, 1)).astype(int), MAX_BAND)
    arrays["word_mean"] = _word_means(signals, words, bands)
    deviations = (signals - arrays["word_mean"][words]) ** 2
    arrays["word_scale"] = np.sqrt(_word_means(deviations, words, bands)) + np.float32(1e-4)
    return misfit
