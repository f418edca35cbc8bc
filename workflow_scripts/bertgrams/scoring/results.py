"""What scoring returns: objects for people, and arrays for training and evaluation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from html import escape
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from bertgrams.text.ragged import Ragged

# A token below each typicality takes that colour: one hue, so that only darkness carries meaning.
SHADES = {0.01: "#f16913", 0.05: "#fdd0a2"}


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

    def stretches(self) -> Iterator[tuple[str, TokenScore | None]]:
        """The whole text in order: each token, and with None what lies between them."""
        done = 0
        for token in self.tokens:
            if token.start > done:
                yield self.text[done : token.start], None
            if token.end > done:  # several pieces can share one character
                yield self.text[max(done, token.start) : token.end], token
            done = max(done, token.end)
        yield self.text[done:], None

    def _repr_html_(self) -> str:
        """For notebooks. The classes keep their `$` from being read as mathematics."""
        html = '<div class="tex2jax_ignore mathjax_ignore">'
        html += '<p dir="auto" style="white-space: pre-wrap">'
        for text, token in self.stretches():
            style = f"color: black; background: {shade(token)}" if token and shade(token) else ""
            title = listed(token) if token else ""
            html += f'<span style="{style}" title="{title}">{escape(text)}</span>'
        return f"{html}</p><small>{listed(self)}</small></div>"


def shade(token: TokenScore) -> str | None:
    return next((colour for limit, colour in SHADES.items() if token.typicality < limit), None)


def shown_scores(scored: TextScore | TokenScore) -> dict[str, str]:
    names = ("typicality", "fluency", "likeness", "reward", "bleu")
    values = {name.replace("bleu", "BLEU"): getattr(scored, name, None) for name in names}
    return {name: f"{value:.3f}" for name, value in values.items() if value is not None}


def listed(scored: TextScore | TokenScore) -> str:
    return ", ".join(f"{name} {value}" for name, value in shown_scores(scored).items())


def to_frame(results: Iterable[TextScore], tokens: bool = False) -> pd.DataFrame:
    """A row for each text; or for each token, with its text's place in the list as `result`."""
    if tokens:
        rows = [(n, *token) for n, result in enumerate(results) for token in result.tokens]
        return pd.DataFrame(rows, columns=["result", *TokenScore._fields])
    columns = ["text", "typicality", "fluency", "likeness", "reward", "bleu"]
    return pd.DataFrame(map(attrgetter(*columns), results), columns=columns)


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
