"""Ways of spoiling a sentence, on word pieces. Each keeps its length, except the last two."""

import re
from collections.abc import Callable

import numpy as np
from sklearn.metrics import roc_auc_score

from bertgrams.text.ragged import Ragged


def corrupted(real: Ragged, counts: np.ndarray, full_stop: int, seed: int) -> dict[str, Ragged]:
    rng, sentences = np.random.default_rng(seed), real.tolist()
    unigrams = iter(rng.choice(len(counts), 20 * len(real), p=counts / counts.sum()).tolist())

    def substitute(s: list[int]) -> list[int]:
        at = rng.integers(len(s))
        return [*s[:at], next(piece for piece in unigrams if piece != s[at]), *s[at + 1 :]]

    def swap(s: list[int]) -> list[int]:
        at = rng.choice([n for n in range(len(s) - 1) if s[n] != s[n + 1]] or [0])
        return [*s[:at], s[at + 1], s[at], *s[at + 2 :]]

    def splice(s: list[int]) -> list[int]:
        half, wanted = len(s) // 2, len(s) - len(s) // 2
        donors = (sentences[n][-wanted:] for n in rng.integers(len(sentences), size=1000))
        return s[:half] + next(end for end in donors if len(end) == wanted and end != s[half:])

    def stops(s: list[int]) -> list[int]:
        return s[: len(s) // 2] + [full_stop] * (len(s) - len(s) // 2)

    def delete(s: list[int]) -> list[int]:
        at = rng.integers(len(s))
        return s[:at] + s[at + 1 :]

    def insert(s: list[int]) -> list[int]:
        at = rng.integers(len(s))
        return [*s[:at], next(unigrams), *s[at:]]

    ways = substitute, swap, splice, stops, delete, insert
    return {way.__name__: Ragged.of([way(s) for s in sentences]) for way in ways}


def aucs(
    score: Callable[[Ragged], np.ndarray], own: np.ndarray, spoilt: dict[str, Ragged]
) -> dict[str, float]:
    """How well `own`, the real sentences' scores, stand apart from each way of spoiling them."""
    labels = np.repeat([1, 0], len(own))
    return {way: roc_auc_score(labels, np.r_[own, score(fakes)]) for way, fakes in spoilt.items()}


def corrupted_texts(real: list[str], corpus: list[str], seed: int) -> dict[str, list[str]]:
    """The same ways on words and marks, so that any tokenizer or model can read the result."""
    numbers = {".": 0}

    def encode(texts: list[str]) -> Ragged:  # a word keeps the space before it
        words = (re.findall(r" ?(?:\w+(?:'\w+)*|\S)", f" {text}") for text in texts)
        return Ragged.of([[numbers.setdefault(w, len(numbers)) for w in own] for own in words])

    def decode(ids: list[int]) -> str:
        return re.sub(r"(?<=\w)\0(?=\w)", " ", "\0".join(words[n] for n in ids)).replace("\0", "")

    counts, sentences = np.bincount(encode(corpus).ids), encode(real)
    words, spoilt = list(numbers), corrupted(sentences, counts, numbers["."], seed)
    return {way: [decode(ids).strip() for ids in own.tolist()] for way, own in spoilt.items()}
