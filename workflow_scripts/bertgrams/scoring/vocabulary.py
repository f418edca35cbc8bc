"""The corpus's whole words: which it has, how it uses them, and the nearest to a misspelling."""

from collections import Counter
from functools import cached_property

import numpy as np
lazy from nltk import edit_distance

from bertgrams.index.parts import Index
from bertgrams.scoring.explanation import Evidence, cut_around
from bertgrams.text.normalise import normalise
from bertgrams.text.ragged import Ragged
from bertgrams.text.words import WORD

LONG_WORD = 7  # letters, from which a misspelling may be two edits away


def folded(word: str) -> str:
    return normalise(word).text.lower()


def _letters(words: list[str]) -> np.ndarray:
    """[W, 32] how often each has each letter, or one that shares its column."""
    codes = Ragged.of([[*map(ord, word)] for word in words])
    cells = codes.sentence * 32 + codes.ids % 32
    return np.bincount(cells, minlength=32 * len(words)).reshape(-1, 32).astype(np.int16)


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
        return words, np.array([*map(len, words)], int), _letters(words)

    def nearest(self, word: str) -> tuple[str, int] | None:
        """The nearest word, and its distance; two letters swapped are one edit. Among equals, the
        one with the most letters in common wins, and then the commonest.
        Another ending is no misspelling: a corpus with `reef` may well lack `reefs`."""
        (words, lengths, letters), most = self._shapes, 1 + (len(word) >= LONG_WORD)
        changed = np.abs(letters - _letters([word])).sum(1)  # an edit changes two at most
        alike = np.flatnonzero((changed <= 2 * most) & (np.abs(lengths - len(word)) <= most))
        close = (words[n] for n in alike[np.argsort(changed[alike], kind="stable")])
        found = [(own, edit_distance(word, own, transpositions=True)) for own in close]
        best = min(found, key=lambda pair: pair[1], default=None)
        if not best or best[1] > most or word.startswith(best[0]) or best[0].startswith(word):
            return None
        return best
