"""From any measure of tokens to ranks among real text, as normal deviates: higher is worse."""

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from bertgrams.storage import Arrays
from bertgrams.text.ragged import Ragged, run_starts, spans

KNOTS = 129
SENTENCES_PER_BAND = 300, 2000  # a fifth of all, within these limits
SPREAD = [0.2, 1]  # of a mean over correlated tokens, as a + b / √length, up to a factor
RUN_SIZES = np.array([1, 2, 3, 5, 9, 17])  # a text is ranked among real runs of about its size
MIN_RUNS = 200  # with fewer of a size, the normal curve stands in for them
UNRANKED = np.tile(np.linspace(-1, 1, KNOTS), (2, 1))  # knots that change nothing
FLUENCY_WEIGHT = 1.3  # in typicality: it then loses as little on broken text as on foreign text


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


def _trend(means: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """[2, 2] the centre and the spread of the means, each as a + b / √length."""
    terms = _length_terms(lengths, np.quantile(lengths, [0, 1]))
    centre = np.linalg.lstsq(terms, means)[0]
    gaps = np.abs(means - terms @ centre)
    spread = np.linalg.lstsq(terms, gaps)[0]
    if (terms @ spread).min() < 0.2 * gaps.mean():  # too few sentences to show a trend
        spread = np.array([gaps.mean(), 0])
    return np.stack([centre, spread + np.array([1e-6, 0])])


def _band_edges(lengths: np.ndarray) -> np.ndarray:
    edges, running, left = [], 0, len(lengths)
    smallest_band = np.clip(len(lengths) // 5, *SENTENCES_PER_BAND)
    for length, count in zip(*np.unique(lengths, return_counts=True), strict=True):
        running, left = running + int(count), left - int(count)
        if min(running, left) >= smallest_band:
            edges.append(length)
            running = 0
    return np.array(edges, np.int64)


def _windows(runs: np.ndarray, size: int) -> Ragged:
    """Every `size` consecutive sentences that are in one run."""
    first = np.flatnonzero(runs[: max(len(runs) - size + 1, 0)] == runs[size - 1 :])
    sizes = np.full(len(first), size)
    return Ragged(spans(first, sizes), sizes)


def _correlation(deviates: np.ndarray, runs: np.ndarray) -> float:
    """Between two sentences of one run. The floor is the error of the calibration's own mean."""
    groups = Ragged.groups(np.diff(run_starts(runs), append=len(runs)))
    products = np.sum(groups.sums(deviates) ** 2) - np.sum(deviates**2)
    pairs = np.sum(groups.lengths * (groups.lengths - 1))
    return float(np.clip(products / max(pairs, 1), 1 / len(runs), 1))


class Ranks:
    """Each token, sentence and text gets the deviate of its place among real ones."""

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @classmethod
    def fit(
        cls,
        tokens: np.ndarray,
        means: np.ndarray,
        lengths: np.ndarray,
        runs: np.ndarray,
        like_with_like: bool = True,
    ) -> Ranks:
        """From the values of some tokens, and the mean value, length and run of each sentence.

        `like_with_like` ranks a sentence among those of about its length. That suits form, but for
        likeness it would excuse any short text wherever the corpus's own short ones are bland.
        """
        arrays = {"token_knots": _knots(tokens), "lengths": np.quantile(lengths, [0, 1, 0.5])}
        self = cls(arrays)

        if like_with_like:
            arrays["length_trend"] = _trend(means, lengths)
            arrays["band_edges"] = _band_edges(lengths)
        else:
            arrays["length_trend"] = np.array([[means.mean() + means.std() / 2, 0], SPREAD])
            arrays["band_edges"] = np.empty(0, np.int64)
        edges = arrays["band_edges"]
        values, bands = self._detrended(means, lengths), np.searchsorted(edges, lengths)
        arrays["band_knots"] = np.stack([_knots(values[bands == b]) for b in range(len(edges) + 1)])

        # The sentences of one text share a subject and an author, so they are not independent.
        deviates, knots = self.of_sentences(means, lengths), [UNRANKED]
        arrays["correlation"] = np.array([_correlation(deviates, runs)])
        for windows in (_windows(runs, size) for size in RUN_SIZES[1:].tolist()):
            combined = self._combined(deviates[windows.ids], lengths[windows.ids], windows)
            knots.append(_knots(combined) if len(windows) >= MIN_RUNS else UNRANKED)
        arrays["run_knots"] = np.stack(knots)
        return self

    @property
    def median_length(self) -> float:
        return float(self.arrays["lengths"][2])

    def of_tokens(self, values: np.ndarray) -> np.ndarray:
        return _deviates(values, self.arrays["token_knots"])

    def _detrended(self, means: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        terms = _length_terms(lengths, self.arrays["lengths"][:2])
        centre, spread = self.arrays["length_trend"] @ terms.T
        return (means - centre) / spread

    def _banded(self, values: np.ndarray, bands: np.ndarray, knots: str) -> np.ndarray:
        for band in np.unique(bands):
            values[bands == band] = _deviates(values[bands == band], self.arrays[knots][band])
        return values

    def of_sentences(self, means: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        bands = np.searchsorted(self.arrays["band_edges"], lengths)
        return self._banded(self._detrended(means, lengths), bands, "band_knots")

    def _combined(self, deviates: np.ndarray, lengths: np.ndarray, texts: Ragged) -> np.ndarray:
        """Stouffer's combination, weighted by length. One sentence keeps its own value."""
        weights, correlation = lengths.astype(float), self.arrays["correlation"][0]
        own, shared = texts.sums(weights**2), texts.sums(weights) ** 2
        variance = (1 - correlation) * own + correlation * shared
        return texts.sums(weights * deviates) / np.sqrt(np.maximum(variance, 1))

    def of_texts(self, values: np.ndarray, pieces: Ragged, texts: Ragged) -> np.ndarray:
        """From the tokens' values; `texts` groups the sentences of `pieces`."""
        deviates = self.of_sentences(pieces.means(values), pieces.lengths)
        bands = np.searchsorted(RUN_SIZES, texts.lengths.clip(1), "right") - 1
        return self._banded(self._combined(deviates, pieces.lengths, texts), bands, "run_knots")


def _worse(fluency: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    """Mostly the worse of two deviates, and a little more where both are bad."""
    return np.hypot(FLUENCY_WEIGHT * log_ndtr(-fluency), log_ndtr(-likeness)) ** 0.5


def fit_join(fluency: np.ndarray, likeness: np.ndarray) -> np.ndarray:
    return _knots(_worse(fluency, likeness))


def join(fluency: np.ndarray, likeness: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Typicality's deviate, from those of the other two scores."""
    return _deviates(_worse(fluency, likeness), knots)
