"""A reward that empty, clipped, repeated or junk-tailed text cannot win."""

import re
from collections.abc import Sequence

import numpy as np

from bertgrams.scoring.results import Measured
from bertgrams.text.ngrams import repeated

# In nats of surprise, of which a real token has about 1.
MAX_SURPRISE = 8.0  # so that one rare name does not ruin a text
JUNK_SURPRISE = 5.0
MISSING_SURPRISE = 2.5
LONGEST_WORD = 12  # characters
_SPACING = re.compile(r"\s{1,2}")


def _unscored(texts: Sequence[str], measured: Measured) -> np.ndarray:
    """[S] characters that escape scoring: padding, invisible marks, and long unknown runs."""
    counts, samples = [], measured.by_text
    for text, start, length in zip(texts, samples.starts, samples.lengths, strict=True):
        edges = [0, *measured.spans[start : start + length].ravel().tolist(), len(text)]
        gaps = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a)
        counts.append(sum(len(_SPACING.sub("", gap, count=1)) for gap in gaps))
    # One unknown piece can stand for any amount of junk.
    hidden = (np.diff(measured.spans)[:, 0] - LONGEST_WORD).clip(0) * (measured.tokens.bertgram < 0)
    return np.array(counts) + samples.sums(hidden)


def guarded_reward(texts: Sequence[str], measured: Measured, usual_length: float) -> np.ndarray:
    """[S] exp(-mean surprise): the geometric mean of the tokens' tail probabilities.

    Unlike typicality, it does not flatten out at 0 for a model that has all still to learn.
    """
    samples, surprise = measured.by_text, np.minimum(measured.tokens.surprise, MAX_SURPRISE)
    stutter = (samples.ids == np.roll(samples.ids, 1)) & (samples.position > 0)
    surprise = np.where(
        stutter | repeated(samples, 3), np.maximum(surprise, JUNK_SURPRISE), surprise
    )
    # A text should be a usual sentence long, and its sentences half of that on average.
    wanted = usual_length * np.maximum(1, measured.sentences.lengths / 2)
    missing, junk = np.maximum(wanted - samples.lengths, 0), _unscored(texts, measured) / 4
    total = samples.sums(surprise) + MISSING_SURPRISE * missing + JUNK_SURPRISE * junk
    return np.where(samples.lengths > 0, np.exp(-total / (samples.lengths + missing + junk)), 0.0)
