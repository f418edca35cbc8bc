"""Text with a corpus's words but not its sense, which calibration contrasts with real text."""

import numpy as np

from bertgrams.corpus.ragged import Ragged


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
