"""Measures of a set of samples that need only their word pieces."""

import re
from collections.abc import Sequence

import numpy as np

from bertgrams.index.bleu import BleuTable
from bertgrams.text.ngrams import ngram_codes
from bertgrams.text.ragged import Ragged

_SPEECH = re.compile(r""""|[,.!?]'(?!\w)|^'(?!tis\b|twas\b)\w""", re.IGNORECASE)


def distinct_ngrams(samples: Ragged, n: int) -> float:
    """ρn: distinct n-grams over all n-grams, pooled over the samples."""
    _, codes = ngram_codes(samples, n)
    return float((codes.max() + 1) / len(codes)) if len(codes) else 0.0


def distinct_samples(samples: Ragged, skip: int = 0) -> float:
    """ρ: the share of samples that are distinct, ignoring the first `skip` pieces of each."""
    return len({tuple(ids[skip:]) for ids in samples.tolist()}) / len(samples)


def distinctness(samples: Ragged) -> dict[str, float]:
    """Table 3's three columns."""
    ngrams = {f"rho{n}": distinct_ngrams(samples, n) for n in (4, 2)}
    return {"rho": distinct_samples(samples)} | ngrams


def self_bleu(samples: Ragged) -> float:
    """The mean BLEU of each sample against all the others."""
    if len(samples.ids) == 0:
        return 0.0
    return float(BleuTable.fit(samples, leave_one_out=True).score(samples).mean())


def is_direct_speech(texts: Sequence[str]) -> np.ndarray:
    """Whether each normalised text has a double quote, or speech in single quotes."""
    return np.array([bool(_SPEECH.search(text)) for text in texts])
