"""Words and marks as numbers, found in all the characters of a batch at once."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

from bertgrams.text.ragged import Ragged

SPACE, MARK, WORD, UNSPACED = range(4)  # in a script without spaces, each character is a word
# Thai and Lao, Burmese, Khmer, and Japanese and Chinese.
_UNSPACED = [(0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0xA000)]
_BY_PLACE = np.random.default_rng(0).integers(2**64, size=32, dtype=np.uint64)


@cache
def _kinds() -> np.ndarray:
    """Of each character up to U+FFFF. The last stands for all beyond it, such as emoji."""
    letters = np.array([unicodedata.category(chr(n))[0] in "LNM" for n in range(2**16)])
    kinds = np.where(letters, WORD, MARK).astype(np.uint8)
    for start, stop in _UNSPACED:
        kinds[start:stop][letters[start:stop]] = UNSPACED
    kinds[: ord(" ") + 1] = SPACE
    return kinds


def hashed_words(sentences: Sequence[str]) -> tuple[Ragged, np.ndarray]:
    """A 31-bit number for each word and mark of normalised sentences, and [N] the kind of each."""
    codes = np.frombuffer("".join(f"{text}\n" for text in sentences).encode("utf-32-le"), np.uint32)
    kinds = _kinds()[np.minimum(codes, 2**16 - 1)]
    starts = np.flatnonzero((kinds != WORD) | (np.roll(kinds, 1) != WORD))
    place = Ragged(codes, np.diff(starts, append=len(codes))).position
    hashes = np.add.reduceat(_BY_PLACE[place & 31] * codes, starts) >> 33
    solid = kinds[starts] != SPACE
    lengths = np.diff(np.cumsum(solid)[codes[starts] == ord("\n")], prepend=0)
    return Ragged(hashes[solid].astype(np.int64), lengths), kinds[starts[solid]]
