"""What `select` reads of each row: a bounded sample of its sentences."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bertgrams.selection.words import UNSPACED, WORD, hashed_words
from bertgrams.text.ngrams import repeated
from bertgrams.text.ragged import Ragged
from bertgrams.text.sentences import split_sentences

MAX_SENTENCES, MAX_CHARACTERS = 12, 600  # of a row, and of each of those sentences
MIN_WORDS = 4
MAX_REPEATED = 0.3  # of a row's runs of three words, or of its sentences
FOLDS = 3  # a row is judged by models that were taught on the other folds' rows
CORRELATION = 0.5  # between what two sentences of one row say about it
MAX_COMPRESSION = 8  # prose shrinks to about a third


class Excerpt(NamedTuple):
    sentences: list[str]
    shortened: bool = False  # some of the row was left out
    looping: bool = False  # the whole row repeats itself, which its sample may not show

    @classmethod
    def of(cls, text: str, language: str, rules: int) -> Excerpt:
        whole = [sentence.text for sentence in split_sentences(text, language, rules)]
        if len(whole) <= MAX_SENTENCES and len(text) <= MAX_CHARACTERS:
            return cls(whole)
        count, data = min(len(whole), MAX_SENTENCES), " ".join(whole).encode()
        own = [
            whole[(2 * n + 1) * len(whole) // (2 * count)][:MAX_CHARACTERS] for n in range(count)
        ]
        again = sum(map(len, set(whole))) < (1 - MAX_REPEATED) * sum(map(len, whole))
        return cls(
            own, own != whole, again or len(data) > MAX_COMPRESSION * len(zlib.compress(data, 1))
        )


@dataclass
class Excerpts:
    each: Sequence[Excerpt]
    keys: np.ndarray  # [R] hashes of the rows' texts

    def __post_init__(self) -> None:
        self.sentences = [sentence for own in self.each for sentence in own.sentences]
        # Its ids are places in `sentences`.
        self.rows = Ragged.groups(np.array([len(own.sentences) for own in self.each], np.int64))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> Excerpts:
        return Excerpts([self.each[n] for n in rows.tolist()], self.keys[rows])

    @cached_property
    def _hashed(self) -> tuple[Ragged, np.ndarray]:
        return hashed_words(self.sentences)

    @property
    def words(self) -> Ragged:
        return self._hashed[0]

    @property
    def sizes(self) -> np.ndarray:
        """[R] words and marks."""
        return self.rows.sums(self.words.lengths)

    @property
    def folds(self) -> np.ndarray:
        """[S]"""
        return (self.keys % FOLDS)[self.rows.sentence]

    def eligible(self) -> np.ndarray:
        """[R] neither very short nor repetitive."""
        words, kinds = self._hashed
        counts = self.rows.sums(words.sums(kinds >= WORD)).astype(np.int64)
        by_row = Ragged(words.ids[kinds >= WORD], counts)
        unspaced = kinds[kinds >= WORD] == UNSPACED
        again = repeated(by_row, 3)
        if unspaced.any():  # where three characters are hardly a word
            again = np.where(unspaced, repeated(by_row, 8), again)
        sound = (counts >= MIN_WORDS) & (by_row.sums(again) <= MAX_REPEATED * (counts - 2))
        return sound & ~np.array([own.looping for own in self.each], bool)

    def combined(self, values: np.ndarray) -> np.ndarray:
        """[R] from the sentences' evidence, which adds up as far as it is independent."""
        count = self.rows.lengths.clip(1)
        mean = self.rows.sums(values * self.words.lengths) / self.sizes.clip(1)
        return mean * count / (1 + (count - 1) * CORRELATION)
