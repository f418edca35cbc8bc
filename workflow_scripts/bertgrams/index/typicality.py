"""From misfit to typicality: the share of held-out text that fits worse."""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from bertgrams.storage import Arrays
from bertgrams.text.ragged import Ragged

KNOTS = 129
SENTENCES_PER_BAND = 300, 2000  # a fifth of all, within these limits
# The sentences of one text share a subject and an author, so they are not independent evidence.
SENTENCE_CORRELATION = 0.1


def _knots(values: np.ndarray) -> np.ndarray:
    """[2, KNOTS] quantiles of the values, and the normal deviate that each stands for."""
    deviates = np.linspace(-1, 1, KNOTS) * ndtri(len(values) / (len(values) + 1))
    return np.stack([np.quantile(values, ndtr(deviates), method="weibull"), deviates])


def _deviates(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Continued in a straight line past both ends, so that worse text always scores lower."""
    slope = np.ptp(knots[1]) / (np.ptp(knots[0]) + 1e-6)
    return np.interp(values, *knots) + slope * (values - values.clip(knots[0, 0], knots[0, -1]))


def _length_terms(lengths: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return np.stack([np.ones(len(lengths)), lengths.clip(*limits) ** -0.5], axis=1)


class Typicality:
    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @classmethod
    def fit(cls, misfit: np.ndarray, seen: np.ndarray, real: Ragged) -> "Typicality":
        known = misfit[seen] if seen.any() else misfit
        unseen_share = (np.sum(~seen) + 1) / (len(seen) + 2)
        arrays = {"misfit_scale": np.array([known.mean(), known.std() + 1e-6, unseen_share])}
        self = cls(arrays)
        surprise = self.surprise(misfit, seen)
        arrays["token_knots"] = _knots(surprise)

        # A mean over few tokens varies more: remove the trend with length, then rank within bands.
        means, lengths = real.means(surprise), real.lengths
        arrays["lengths"] = np.quantile(lengths, [0, 1, 0.5])
        terms = _length_terms(lengths, arrays["lengths"][:2])
        centre = np.linalg.lstsq(terms, means)[0]
        gaps = np.abs(means - terms @ centre)
        spread = np.linalg.lstsq(terms, gaps)[0]
        if (terms @ spread).min() < 0.2 * gaps.mean():  # too few sentences to show a trend
            spread = np.array([gaps.mean(), 0])
        arrays["length_trend"] = np.stack([centre, spread + np.array([1e-6, 0])])
        edges, running, left = [], 0, len(lengths)
        smallest_band = np.clip(len(lengths) // 5, *SENTENCES_PER_BAND)
        for length, count in zip(*np.unique(lengths, return_counts=True), strict=True):
            running, left = running + count, left - count
            if min(running, left) >= smallest_band:
                edges.append(length)
                running = 0
        arrays["band_edges"] = np.array(edges, np.int64)
        values, bands = self._detrended(means, lengths), np.searchsorted(edges, lengths)
        arrays["band_knots"] = np.stack([_knots(values[bands == b]) for b in range(len(edges) + 1)])
        return self

    @property
    def median_length(self) -> float:
        return float(self.arrays["lengths"][2])

    def surprise(self, misfit: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """[N] minus the log of a token's tail probability: about 1 for real text, and unbounded."""
        mean, scale, unseen_share = self.arrays["misfit_scale"]
        return np.where(seen, -log_ndtr((mean - misfit) / scale), -np.log(unseen_share))

    def of_tokens(self, surprise: np.ndarray) -> np.ndarray:
        return ndtr(-_deviates(surprise, self.arrays["token_knots"]))

    def _detrended(self, means: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        terms = _length_terms(lengths, self.arrays["lengths"][:2])
        centre, spread = self.arrays["length_trend"] @ terms.T
        return (means - centre) / spread

    def of_texts(self, surprise: np.ndarray, pieces: Ragged, texts: Ragged) -> np.ndarray:
        """One value for each text; `texts` groups the sentences of `pieces`. 0 with no tokens."""
        values = self._detrended(pieces.means(surprise), pieces.lengths)
        bands = np.searchsorted(self.arrays["band_edges"], pieces.lengths)
        for band in np.unique(bands):
            values[bands == band] = _deviates(
                values[bands == band], self.arrays["band_knots"][band]
            )
        # Stouffer's combination, weighted by length. One sentence keeps its own value.
        weights = pieces.lengths.astype(float)
        own, shared = texts.sums(weights**2), texts.sums(weights) ** 2
        variance = (1 - SENTENCE_CORRELATION) * own + SENTENCE_CORRELATION * shared
        combined = texts.sums(weights * values) / np.sqrt(np.maximum(variance, 1))
        return np.where(own > 0, ndtr(-combined), 0.0)
