"""Lining up two tokenizers' tokens by the characters that they cover."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from bertgrams.errors import BertgramsError

LONGEST_CHARACTER = 4  # tokens, of a byte each


def decoded(ids: Sequence[int], decode: Callable[[Sequence[int]], str]) -> tuple[str, np.ndarray]:
    """The text of any tokenizer's ids, and [T, 2] where each stands in it. Each is decoded after
    the one before, on which its spacing may depend. The bytes of one character share its place."""
    parts, spans, size = [], np.zeros((len(ids), 2), np.int64), 0
    context = done = 0
    for stop in range(1, len(ids) + 1):
        text = decode(ids[context:stop])
        if text.endswith("\ufffd") and stop < len(ids) and stop - done < LONGEST_CHARACTER:
            continue
        parts.append(text[len(decode(ids[context:done])) :])
        spans[done:stop] = size, (size := size + len(parts[-1]))
        context, done = done if parts[-1] else context, stop
    return "".join(parts), spans


def shared_out(tokens: Any, amounts: Iterable[float], offsets: Any) -> np.ndarray:
    """Each of the `tokens` shares its amount among the `offsets`; both are (start, end) pairs."""
    spans = np.array(offsets, np.int64).reshape(-1, 2)
    values, real = np.zeros(len(spans)), np.flatnonzero(spans[:, 1] > spans[:, 0])
    if len(tokens) and not len(real):
        raise BertgramsError("no offset covers any text, so the total cannot be kept")
    real = real[np.argsort(spans[real, 0], kind="stable")]
    starts, ends = spans[real].T
    reached = np.maximum.accumulate(ends)
    for (start, end), amount in zip(tokens, amounts, strict=True):
        # Its candidates: all that overlap it, and one on each side.
        near = slice(max(reached.searchsorted(start, "right") - 1, 0), starts.searchsorted(end) + 1)
        overlap = np.minimum(ends[near], end) - np.maximum(starts[near], start)
        shares = overlap.clip(0) if overlap.max() > 0 else overlap == overlap.max()
        values[real[near]] += amount * shares / shares.sum()
    return values
