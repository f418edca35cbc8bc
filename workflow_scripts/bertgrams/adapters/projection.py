"""Per-token rewards, moved onto the tokens of another model."""

from collections.abc import Sequence

from bertgrams.errors import BertgramsError
from bertgrams.scoring.results import TextScore
from bertgrams.text.offsets import shared_out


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
    tokens = [(token.start, token.end) for token in score.tokens]
    return shared_out(tokens, [getattr(token, field) for token in score.tokens], offsets).tolist()
