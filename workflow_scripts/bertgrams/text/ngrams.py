"""The n-grams of sentences of word pieces."""

import numpy as np

from bertgrams.text.ragged import Ragged


def ngram_codes(samples: Ragged, n: int) -> tuple[np.ndarray, np.ndarray]:
    """The tokens that end an n-gram, and a number that equal n-grams share."""
    ends = np.flatnonzero(samples.position >= n - 1)
    codes = np.zeros(len(ends), np.int64)
    for back in range(n):
        codes = np.unique(codes << 32 | samples.ids[ends - back], return_inverse=True)[1]
    return ends, codes


def repeated(samples: Ragged, n: int) -> np.ndarray:
    """[N] whether a token ends an n-gram that its own sample has already used."""
    ends, codes = ngram_codes(samples, n)
    _, first = np.unique(codes << 32 | samples.sentence[ends], return_index=True)
    found = np.zeros(len(samples.ids), bool)
    found[np.delete(ends, first)] = True
    return found


def own_counts(samples: Ragged, n: int) -> np.ndarray:
    """[N] how often the n-gram that ends at each token occurs in its own sample."""
    ends, codes = ngram_codes(samples, n)
    _, kind, uses = np.unique(
        codes << 32 | samples.sentence[ends], return_inverse=True, return_counts=True
    )
    counts = np.zeros(len(samples.ids), np.int64)
    counts[ends] = uses[kind]
    return counts
