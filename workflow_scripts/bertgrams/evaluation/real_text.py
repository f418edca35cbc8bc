"""Real text to set beside samples, in lengths like theirs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from bertgrams.scoring.scorer import Scorer
from bertgrams.text.batches import tokenise

SEVERAL = 1.25  # sentences in an average sample, from which real ones are joined
FEWEST_JOINED = 8  # texts, even if that makes them shorter than the samples
INSPECTED = 2000


def real_like(scorer: Scorer, samples: Sequence[str], seed: int) -> tuple[list[str], bool]:
    """The index's held-out sentences, and whether they have been joined into longer texts."""
    real, order = scorer.index.real, np.random.default_rng(seed).permutation(len(samples))
    pieces, texts, _ = tokenise(
        [samples[n] for n in order[:INSPECTED].tolist()], scorer.tokenizer, scorer.language
    )
    if texts.lengths.mean() < SEVERAL or len(real) < 2 * FEWEST_JOINED:
        return real, False
    ends = np.append(0, scorer.tokenizer.encode(real).lengths.cumsum())
    lengths = np.minimum(texts.sums(pieces.lengths), ends[-1] / FEWEST_JOINED)
    wanted = np.resize(lengths, len(real)).cumsum()
    # Each cut is at the end of a sentence that is nearest to where it is wanted.
    cuts = np.unique(
        [0, *np.interp(wanted[wanted < ends[-1] + 1], ends, np.arange(len(ends))).round()]
    )
    return ["\n\n".join(real[int(a) : int(b)]) for a, b in pairwise(cuts)], True
