"""The corpus sentence behind each token's nearest BERT-gram."""

from collections.abc import Sequence
from typing import NamedTuple

from bertgrams.index.parts import Index
from bertgrams.text.pieces import PieceTokenizer

CONTEXT = 70  # characters on each side of the word


class Evidence(NamedTuple):
    before: str
    word: str
    after: str


def cut_around(text: str, start: int, end: int) -> Evidence:
    before, after = text[:start], text[end:]
    return Evidence(
        before if len(before) <= CONTEXT else f"…{before[-CONTEXT:].split(' ', 1)[-1]}",
        text[start:end],
        after if len(after) <= CONTEXT else f"{after[:CONTEXT].rsplit(' ', 1)[0]}…",
    )


def find_evidence(
    index: Index, tokenizer: PieceTokenizer, bertgrams: Sequence[int]
) -> list[Evidence | None]:
    """None for an unseen word, and for all if the index's example sentences were removed."""
    rows = sorted({row for row in bertgrams if row >= 0})
    if index.examples is None or not rows:
        return [None] * len(bertgrams)
    examples, found = index.examples.take(rows).to_pydict(), {}
    sentences, encodings = examples["sentence"], tokenizer.encodings(examples["sentence"])
    for row, text, encoding, at in zip(
        rows, sentences, encodings, examples["position"], strict=True
    ):
        start, end = (max(0, n - len(tokenizer.lead)) for n in encoding.offsets[at])
        found[row] = cut_around(text, start, end)
    return [found.get(row) for row in bertgrams]
