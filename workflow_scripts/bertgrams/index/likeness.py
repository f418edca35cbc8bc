"""How much a token sounds like the corpus rather than like other text: four signals, added.

1. Words: the log of its word's frequency in the corpus, over that in other text.
2. Phrases: how much likelier the corpus makes it after the two words before it.
3. Uses: the paper's reward, which is high where the corpus has used the word in that way.
4. Direction: how far its vector lies towards the corpus's sentences, away from the background's.
"""

from dataclasses import dataclass

import numpy as np

from bertgrams.storage import Arrays
from bertgrams.text.ragged import Ragged

ORDER = 3
WEIGHTS = np.array([1, 1, 0.7, 1.5])  # of the signals, in standard deviations of real sentences
BACKGROUND_PRIOR = 25_000  # tokens of background that count as much as the vocabulary's order


def word_ratios(counts: np.ndarray, general: np.ndarray, tokens: float, kinds: float) -> np.ndarray:
    """log(frequency / general frequency), in a text of so many tokens and kinds of piece. It is
    smoothed as by Witten and Bell: the more kinds a text has shown, the more are still to come."""
    return np.log((counts / general + 2 * kinds) / (tokens + 2 * kinds))


def corpus_signals(
    pieces: Ragged, counts: np.ndarray, reward: np.ndarray, general: np.ndarray, size: np.ndarray
) -> np.ndarray:
    """[N, 3] those that need no background. `counts` are [orders, N] of the n-grams that end at
    each token, and `size` is the corpus's tokens and kinds."""
    words = word_ratios(counts[0], general[pieces.ids], *size)
    chance = alone = np.exp(words) * general[pieces.ids]
    contexts = np.roll(counts, 1, axis=1) * (pieces.position > 0)
    for context, count in zip(contexts[:-1], counts[1:], strict=True):
        prior = 3 * context**0.75 + 1  # about three times the kinds of word that follow a context
        chance = (count + prior * chance) / (context + prior)
    return np.stack([words, np.log(chance / alone), reward], axis=1)


@dataclass
class Likeness:
    arrays: Arrays

    def own_pull(self, pooled: np.ndarray) -> np.ndarray:
        """[S, d] how the direction would change without each of these corpus sentences, from their
        mean vectors. It is Sherman and Morrison's update, with the corpus's mean moved too."""
        gap = pooled - self.arrays["centre"]
        solved, sentences = gap @ self.arrays["precision"], self.arrays["size"][2]
        room = (sentences - np.sum(gap * solved, axis=1)).clip(1)
        return solved * ((gap @ self.arrays["direction"] - 1) / room)[:, None]

    def unlikeness(self, words: np.ndarray, signals: np.ndarray, along: np.ndarray) -> np.ndarray:
        """[N] higher is worse. `along` is each vector's place along the direction."""
        weights = self.arrays["weights"]
        elsewhere = weights[0] * self.arrays["background_words"][words]
        return elsewhere - signals @ weights[:3] - weights[3] * along
