"""Fitting the signals of misfit, by contrasting held-out text with babble made from it."""

import numpy as np
import torch
from torch import Tensor

from bertgrams.encoder.model import Encoder
from bertgrams.index.centroids import Centroids
from bertgrams.index.matching import match
from bertgrams.index.misfit import Misfit
from bertgrams.text.ragged import Ragged

PRIOR_TOKENS = 20  # a word's statistics start from this many tokens' worth of its band's
MAX_BAND = 10  # words are banded by the logarithm, base 2, of their corpus count
MAX_BABBLE_TOKENS = 30_000


def shuffled_words(real: Ragged, rng: np.random.Generator) -> Ragged:
    """Each sentence's pieces in a random order."""
    return Ragged(real.ids[np.lexsort((rng.random(len(real.ids)), real.sentence))], real.lengths)


def bigram_walks(real: Ragged, rng: np.random.Generator) -> Ragged:
    """Samples of the sentences' bigram model, of lengths that the sentences also have."""
    by_word = np.argsort(real.ids, kind="stable")
    counts = np.bincount(real.ids)
    first, last = np.cumsum(counts) - counts, real.position == real.lengths[real.sentence] - 1
    at = np.tile(real.starts, 4)  # many walks end too soon or too late
    walk, walks = np.arange(len(at)), []
    steps: list[np.ndarray] = []
    while len(at) and len(steps) <= real.lengths.max():
        words = real.ids[at]
        steps.append(words)
        walks.append(walk)
        at = by_word[first[words] + rng.integers(counts[words])]  # any use of the same word
        at, walk = at[~last[at]] + 1, walk[~last[at]]
    owner = np.concatenate(walks)
    found = Ragged(np.concatenate(steps)[np.argsort(owner, kind="stable")], np.bincount(owner))
    usual = np.flatnonzero(np.isin(found.lengths, real.lengths))
    return found[usual[: len(real)]] if len(usual) else found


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
