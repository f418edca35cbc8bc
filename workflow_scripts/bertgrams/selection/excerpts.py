"""What `select` reads of each row: a bounded sample of its sentences, and their hashed words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from bertgrams.text.ngrams import repeated
from bertgrams.text.ragged import Ragged
from bertgrams.text.sentences import split_sentences

MAX_SENTENCES, MAX_CHARACTERS = 12, 600  # of a row, and of each of those sentences
MIN_WORDS = 4
MAX_REPEATED = 0.3  # of a row's runs of three words
FOLDS = 3  # a row is judged by models that were taught on the other folds' rows
CORRELATION = 0.5  # between what two sentences of one row say about it
_BYTES = np.arange(256)
_IN_WORD = np.array([chr(byte).isalnum() or byte > 127 for byte in _BYTES])
_FIRST_OF_IDEOGRAPH = (_BYTES >= 0xE3) | (_BYTES == 0xE0)  # and of Thai and Indic letters
_RANDOM = np.random.default_rng(0).integers(2**31, size=16 * 256, dtype=np.uint32)


def hashed_words(sentences: Sequence[str]) -> tuple[Ragged, np.ndarray]:
    """A 31-bit number for each word and mark, and [N] which are words. It works on all the bytes
    at once. In scripts without spaces, each character is a word."""
    data = np.frombuffer("".join(f"{text}\n" for text in sentences).encode(), np.uint8)
    inside = _IN_WORD[data]
    starts = np.flatnonzero(~(inside & np.roll(inside, 1)) | _FIRST_OF_IDEOGRAPH[data])
    place = Ragged(data, np.diff(starts, append=len(data))).position
    hashes = np.bitwise_xor.reduceat(_RANDOM[(place & 15) << 8 | data], starts)
    first = data[starts]
    solid = first > ord(" ")
    lengths = np.diff(np.cumsum(solid)[first == ord("\n")], prepend=0)
    return Ragged(hashes[solid].astype(np.int64), lengths), _IN_WORD[first[solid]]


@dataclass
class Excerpts:
    sentences: list[str]
    rows: Ragged  # its ids are places in `sentences`
    keys: np.ndarray  # [R] hashes of the rows' texts
    shortened: np.ndarray  # [R] whether some of the row was left out

    @classmethod
    def of(cls, texts: Sequence[str], keys: np.ndarray, language: str, rules: int) -> "Excerpts":
        kept, shortened = [], np.zeros(len(texts), bool)
        for n, text in enumerate(texts):
            own = [sentence.text for sentence in split_sentences(text, language, rules)]
            if len(own) > MAX_SENTENCES or len(text) > MAX_CHARACTERS:
                count = min(len(own), MAX_SENTENCES)
                places = ((2 * np.arange(count) + 1) * len(own)) // (2 * count)
                whole, own = own, [own[place][:MAX_CHARACTERS] for place in places]
                shortened[n] = own != whole
            kept.append(own)
        sizes = np.fromiter(map(len, kept), np.int64, len(kept))
        return cls(list(chain.from_iterable(kept)), Ragged.groups(sizes), keys, shortened)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: np.ndarray) -> "Excerpts":
        own = self.rows[rows]
        sentences = [self.sentences[n] for n in own.ids.tolist()]
        return Excerpts(
            sentences, Ragged.groups(own.lengths), self.keys[rows], self.shortened[rows]
        )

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
        words, real = self._hashed
        counts = self.rows.sums(words.sums(real)).astype(np.int64)
        by_row = Ragged(words.ids[real], counts)
        repeats = by_row.sums(repeated(by_row, 3))
        return (counts >= MIN_WORDS) & (repeats <= MAX_REPEATED * (counts - 2))

    def combined(self, values: np.ndarray) -> np.ndarray:
        """[R] from the sentences' evidence, which adds up as far as it is independent."""
        count = self.rows.lengths.clip(1)
        mean = self.rows.sums(values * self.words.lengths) / self.sizes.clip(1)
        return mean * count / (1 + (count - 1) * CORRELATION)
