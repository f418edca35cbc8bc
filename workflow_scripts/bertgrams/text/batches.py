"""From users' texts to sentences of word pieces that point back into those texts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from bertgrams.errors import BertgramsError
from bertgrams.text.normalise import NORMALISATION_VERSION
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged
from bertgrams.text.sentences import split_sentences

CHARACTERS_PER_BATCH = 100_000
ROW_COST = 20  # in characters, so that a batch of blank rows ends too


def checked_texts(texts: Any) -> Iterator[str]:
    """One string is one text. Anything that would iterate over something else is refused."""
    if isinstance(texts, str):
        texts = [texts]
    if (
        isinstance(texts, Mapping | bytes)
        or hasattr(texts, "columns")
        or not isinstance(texts, Iterable)
    ):
        raise BertgramsError(f"expected a string or a list of strings, not {type(texts).__name__}")
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise BertgramsError(f"text {number} is a {type(text).__name__}, not a string")
        yield text


def text_batches(texts: Any) -> Iterator[list[str]]:
    batch, size = [], 0
    for text in checked_texts(texts):
        batch.append(text)
        if (size := size + len(text) + ROW_COST) > CHARACTERS_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def tokenise(
    texts: Sequence[str],
    tokenizer: PieceTokenizer,
    language: str,
    normalisation: int = NORMALISATION_VERSION,
) -> tuple[Ragged, Ragged, np.ndarray]:
    """The pieces of each sentence, the sentences of each text, and [N, 2] character spans."""
    split = [split_sentences(text, language, normalisation) for text in texts]
    sentences = list(chain.from_iterable(split))
    encodings = tokenizer.encodings([sentence.text for sentence in sentences])
    pieces = Ragged.of([encoding.ids for encoding in encodings])
    offsets = chain.from_iterable(chain.from_iterable(encoding.offsets for encoding in encodings))
    spans = np.maximum(np.fromiter(offsets, np.int64).reshape(-1, 2) - len(tokenizer.lead), 0)
    for sentence, start, length in zip(sentences, pieces.starts, pieces.lengths, strict=True):
        if sentence.start or sentence.paragraph_start or sentence.paragraph.origin is not None:
            spans[start : start + length] = sentence.original_spans(spans[start : start + length])
    counts = np.array([len(found) for found in split], np.int64)
    return pieces, Ragged.groups(counts), spans
