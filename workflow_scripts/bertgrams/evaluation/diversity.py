"""Measures of a set of samples that need only their word pieces."""

import re
from collections.abc import Sequence

import numpy as np

from bertgrams.corpus.ragged import Ragged
from bertgrams.reward.bleu import BleuTable

_SPEECH = re.compile(r""""|[,.!?]'(?!\w)|^'(?!tis\b|twas\b)\w""", re.IGNORECASE)


def _ngrams(samples: Ragged, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The tokens that end an n-gram, and a number that equal n-grams share."""
    ends = np.flatnonzero(samples.position >= n - 1)
    codes = np.zeros(len(ends), np.int64)
    for back in range(n):
        codes = np.unique(codes << 32 | samples.ids[ends - back], return_inverse=True)[1]
    return ends, codes


def distinct_ngrams(samples: Ragged, n: int) -> float:
    """ρn: distinct n-grams over all n-grams, pooled over the samples."""
    _, codes = _ngrams(samples, n)
    return float((codes.max() + 1) / len(codes)) if len(codes) else 0.0


def distinct_samples(samples: Ragged, skip: int = 0) -> float:
    """ρ: the share of samples that are distinct, ignoring the first `skip` pieces of each."""
    return len({tuple(ids[skip:]) for ids in samples.tolist()}) / len(samples)


def distinctness(samples: Ragged) -> dict[str, float]:
    """Table 3's three columns."""
    ngrams = {f"rho{n}": distinct_ngrams(samples, n) for n in (4, 2)}
    return {"rho": distinct_samples(samples)} | ngrams


def repeated(samples: Ragged, n: int) -> np.ndarray:
    """[N] whether a token ends an n-gram that its own sample has already used."""
    ends, codes = _ngrams(samples, n)
    _, first = np.unique(codes << 32 | samples.sentence[ends], return_index=True)
    found = np.zeros(len(samples.ids), bool)
    found[np.delete(ends, first)] = True
    return found


def self_bleu(samples: Ragged) -> float:
    """The mean BLEU of each sample against all the others."""
    if len(samples.ids) == 0:
        return 0.0
    return float(BleuTable.fit(samples, leave_one_out=True).score(samples).mean())


def is_direct_speech(texts: Sequence[str]) -> np.ndarray:
    """Whether each normalised text has a double quote, or speech in single quotes."""
    return np.array([bool(_SPEECH.search(text)) for text in texts])
