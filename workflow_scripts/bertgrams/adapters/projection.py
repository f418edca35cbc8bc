"""Per-token rewards, moved onto the tokens of another model."""

from collections.abc import Sequence

import numpy as np

from bertgrams.errors import BertgramsError
from bertgrams.scoring.results import TextScore


def project(
    score: TextScore, offsets: Sequence[tuple[int, int]], field: str = "reward"
) -> list[float]:
    """A value for each (start, end) in `offsets`; they add up to the sum of our tokens' `field`.

    Each of our tokens shares its value by the characters in common. One that overlaps nothing,
    as after truncation, gives it to the nearest token. Special tokens, (0, 0), get none.
    """
    fields = [
        "reward",
        "typicality",
        "fluency",
        *(["likeness"] if score.likeness is not None else []),
    ]
    if field not in fields:
        raise BertgramsError(f"field must be one of {', '.join(fields)}, not '{field}'")
    spans = np.array(offsets, np.int64).reshape(-1, 2)
    values, real = np.zeros(len(spans)), np.flatnonzero(spans[:, 1] > spans[:, 0])
    if score.tokens and not len(real):
        raise BertgramsError("no offset covers any text, so the total cannot be kept")
    real = real[np.argsort(spans[real, 0], kind="stable")]
    starts, ends = spans[real].T
    reached = np.maximum.accumulate(ends)
    for token in score.tokens:  # its candidates: all that overlap it, and one on each side
        near = slice(
            max(reached.searchsorted(token.start, "right") - 1, 0),
            starts.searchsorted(token.end) + 1,
        )
        overlap = np.minimum(ends[near], token.end) - np.maximum(starts[near], token.start)
        shares = overlap.clip(0) if overlap.max() > 0 else overlap == overlap.max()
        values[real[near]] += getattr(token, field) * shares / shares.sum()
    return values.tolist()
