"""The corpus's whole words: which it has, how it uses them, and the nearest to a misspelling."""

from collections import Counter
from functools import cached_property

import numpy as np

from bertgrams.index.parts import Index
from bertgrams.scoring.explanation import Evidence, cut_around
from bertgrams.text.normalise import normalise
from bertgrams.text.words import WORD

LONG_WORD = 7  # letters, from which a misspelling may be two edits away


def folded(word: str) -> str:
    return normalise(word).text.lower()


def _letters(word: str) -> int:
    return sum({1 << ord(letter) % 63 for letter in word})


class Vocabulary:
    """From the sentences that the index keeps. An exported index keeps none."""

    def __init__(self, index: Index) -> None:
        columns = {"examples": "sentence", "passages": "text"}
        tables = (index.table(part)[name] for part, name in columns.items() if part in index.parts)
        self.sentences = list(dict.fromkeys(s for own in tables for s in own.unique().to_pylist()))
        self.counts: Counter[str] = Counter()
        self.used_in: dict[str, str] = {}
        for sentence in self.sentences:
            self.counts.update(words := WORD.findall(sentence.lower()))
            self.used_in.update(dict.fromkeys(words, sentence))

    def use_of(self, word: str) -> Evidence | None:
        sentence = self.used_in.get(word, "")
        found = (own for own in WORD.finditer(sentence) if own[0].lower() == word)
        return next((cut_around(sentence, *own.span()) for own in found), None)

    @cached_property
    def _shapes(self) -> tuple[list[str], np.ndarray, np.ndarray]:
        words = [word for word, _ in self.counts.most_common()]
        return words, np.array([*map(len, words)], int), np.array([*map(_letters, words)], int)

    def nearest(self, word: str) -> tuple[str, int] | None:
        """The commonest of the nearest words, and its distance. Two letters swapped are one edit.
        Another ending is no misspelling: a corpus with `reef` may well lack `reefs`."""
        from nltk import edit_distance  # slow to import

        (words, lengths, letters), most = self._shapes, 1 + (len(word) >= LONG_WORD)
        alike = np.bitwise_count(letters ^ _letters(word)) <= 2 * most
        close = (words[n] for n in np.flatnonzero(alike & (np.abs(lengths - len(word)) <= most)))
        found = [(own, edit_distance(word, own, transpositions=True)) for own in close]
        best = min(found, key=lambda pair: pair[1], default=None)
        if not best or best[1] > most or word.startswith(best[0]) or best[0].startswith(word):
            return None
        return best
