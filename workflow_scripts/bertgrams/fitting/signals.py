"""Fitting the signals of misfit, by contrasting held-out text with babble made from it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bertgrams.encoder.model import Encoder
from bertgrams.index.matching import Matches
from bertgrams.index.misfit import Misfit
from bertgrams.text.ragged import Ragged

PRIOR_TOKENS = 20  # a word's statistics start from this many tokens' worth of its band's
MAX_BAND = 10  # words are banded by the logarithm, base 2, of their corpus count
UNSEEN_GRADING = 0.5  # of an unseen word's own surprise, on top of that of being unseen


class Noise(NamedTuple):
    babble: Tensor  # [n, d] residuals
    shuffled: Tensor  # [m, d] vectors
    unshuffled: Tensor  # [d] the mean vector of those sentences as they were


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


def _discriminant(real_covariance: Tensor, noise: Tensor, real_mean: Tensor) -> np.ndarray:
    """Fisher's direction from real tokens towards noise."""
    covariance = (real_covariance + _covariance(noise)) / 2
    gap = (noise.float().mean(0) - real_mean).cpu().double()
    return torch.linalg.solve(_shrunk(covariance, 0.1), gap).float().numpy()


def _word_means(values: np.ndarray, words: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """[V, 4] each word's mean, shrunk towards its band's, and that towards the overall mean."""
    mean = values.sum(0, keepdims=True) / max(len(values), 1)
    for groups, prior_of in ((bands[words], np.zeros(MAX_BAND + 2, int)), (words, bands)):
        sums = PRIOR_TOKENS * mean[prior_of]
        np.add.at(sums, groups, values)
        mean = sums / (np.bincount(groups, minlength=len(sums)) + PRIOR_TOKENS)[:, None]
    return mean.astype(np.float32)


def make_noise(real: Ragged, tokens: int, rng: np.random.Generator) -> tuple[Ragged, np.ndarray]:
    """About so many tokens of babble; and the rows of as many, which are to be shuffled."""
    rows = rng.permutation(len(real))
    count = max(1, int(np.searchsorted(real.lengths[rows].cumsum(), tokens)))
    return bigram_walks(real[rows], rng)[:count], rows[:count]


def _covariance(vectors: Tensor) -> Tensor:
    return torch.cov(vectors.float().T, correction=0)


def fit_misfit(
    encoder: Encoder,
    real: Matches,
    words: np.ndarray,
    counts: np.ndarray,
    noise: Noise,
    blur: float,
) -> Misfit:
    """Estimate everything from tokens that their matches have not seen. `counts` are the words'
    corpus counts. `blur` weakens a whitening that has few tokens, which it could tell again."""
    seen, vectors = real.seen, real.vectors.float()
    moments = real.residuals.T @ real.residuals / len(words)
    spread, axes = torch.linalg.eigh(_shrunk(moments, 0.02 + blur * len(moments) / len(words)))
    unseen = (vectors[~seen].sum(0) + PRIOR_TOKENS * vectors.mean(0)) / (
        np.sum(~seen) + PRIOR_TOKENS
    )
    arrays = {
        "whitening": (axes * spread.rsqrt()).T.float().numpy(),
        "babble_direction": _discriminant(moments, noise.babble, real.residuals.mean(0)),
        "shuffle_direction": _discriminant(_covariance(vectors), noise.shuffled, noise.unshuffled),
        "unseen_centre": unseen.cpu().numpy(),
    }
    misfit = Misfit(arrays, encoder)
    signals, rows = misfit.signals(real).astype(np.float64), np.where(seen, words, len(counts))
    bands = np.minimum(np.log2(np.maximum(counts, 1)).astype(int), MAX_BAND)
    bands = np.append(bands, MAX_BAND + 1)  # unseen words have the last row, and their own band
    arrays["word_mean"] = _word_means(signals, rows, bands)
    deviations = (signals - arrays["word_mean"][rows]) ** 2
    arrays["word_scale"] = np.sqrt(_word_means(deviations, rows, bands)) + np.float32(1e-4)
    return misfit


def scale_misfit(misfit: Misfit, values: np.ndarray, words: np.ndarray, seen: np.ndarray) -> None:
    """From the combined signals of tokens that they were not fitted on."""

    def share(flags: np.ndarray) -> float:
        return (flags.sum() + 1) / (len(flags) + 2)

    def normal(flags: np.ndarray) -> tuple[float, float]:
        own = values[flags] if flags.sum() >= PRIOR_TOKENS else values
        return own.mean(), own.std() + 1e-6

    misfit.arrays["misfit_scale"] = np.array([*normal(seen), share(~seen)])
    unknown = share(words == misfit.unknown)
    misfit.arrays["unseen_scale"] = np.array([*normal(~seen), UNSEEN_GRADING, unknown])
