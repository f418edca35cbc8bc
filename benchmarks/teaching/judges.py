"""Measures of samples that had no part in any training."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from bertgrams.text.normalise import normalise

COPIED_WORDS = 8


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|\S", normalise(text).text.lower())


def _masked(text: str) -> str:
    """With one spelling of quotes and spaces, and no capitalised words inside sentences."""
    return re.sub(r"(?<=[\w,;] )[A-Z][\w']+|\b(Mrs?|Dr|Sir)\.? [A-Z]\w+", "X", normalise(text).text)


class Style:
    """The share of samples that character n-grams take for the corpus, not the untaught model."""

    def __init__(self, real: Sequence[str], untaught: Sequence[str]) -> None:
        names = set(re.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}", " ".join([*real, *untaught])))
        lower = set(re.findall(r"\b[a-z]+", " ".join([*real, *untaught])))
        self.names = {name for name in names if name.lower() not in lower}
        grams = TfidfVectorizer(analyzer="char", ngram_range=(2, 4), min_df=2, sublinear_tf=True)
        self.model = make_pipeline(grams, LogisticRegression(alpha=0.1, class_weight="balanced"))
        labels = np.repeat([1, 0], [len(real), len(untaught)])
        self.model.fit(self._shown([*real, *untaught]), labels)

    def _shown(self, texts: Sequence[str]) -> list[str]:
        def hide(word: re.Match) -> str:
            return "X" if word[0] in self.names else word[0]

        return [re.sub(r"[A-Z][a-z]+", hide, _masked(text)) for text in texts]

    def flags(self, texts: Sequence[str]) -> np.ndarray:
        return self.model.predict(self._shown(texts)) * [bool(text.strip()) for text in texts]


def rho2(texts: Sequence[str]) -> float:
    pairs = [pair for text in texts for pair in pairwise(_words(text))]
    return len(set(pairs)) / max(len(pairs), 1)


def runs_of(text: str, size: int = COPIED_WORDS) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[n : n + size]) for n in range(len(words) - size + 1)}
