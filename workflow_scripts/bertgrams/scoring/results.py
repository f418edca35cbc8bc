"""What scoring returns: objects for people, and arrays for training and evaluation."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from bertgrams.text.ragged import Ragged


class TokenScore(NamedTuple):
    text: str  # the text as given, from `start` to `end`
    start: int
    end: int
    reward: float
    typicality: float
    unseen: bool  # the corpus never had this word piece
    bertgram: int  # the nearest centroid's row in the index; -1 if unseen
    fluency: float
    likeness: float | None  # None with an index of format 1


@dataclass(frozen=True)
class TextScore:
    text: str
    reward: float
    bleu: float | None  # None with an exported index
    typicality: float
    tokens: list[TokenScore]
    fluency: float
    likeness: float | None

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"tokens": [token._asdict() for token in self.tokens]}


class TokenMeasures(NamedTuple):
    """One value for each of N tokens."""

    bertgram: np.ndarray
    reward: np.ndarray  # the kernel of equation 11, at the nearest centroid
    surprise: np.ndarray  # behind fluency; higher is worse
    unlikeness: np.ndarray  # behind likeness; higher is worse


@dataclass(frozen=True)
class Measured:
    """A batch of texts, split, tokenised and measured."""

    pieces: Ragged  # a row for each sentence
    sentences: Ragged  # a row for each text; its ids are rows of `pieces`
    spans: np.ndarray  # [N, 2] characters of the text as given
    tokens: TokenMeasures

    @property
    def by_text(self) -> Ragged:
        """The same tokens, with a row for each text."""
        return Ragged(self.pieces.ids, self.sentences.sums(self.pieces.lengths).astype(np.int64))
