"""A reward function for verl, which calls it for each sample from many threads, or for a batch."""

import os
from collections.abc import Iterable
from functools import cache
from typing import Any

from bertgrams.errors import BertgramsError
from bertgrams.scoring.reward import Reward

_reward = cache(Reward)


def compute_score(
    data_source: Any = None,
    solution_str: str = "",
    ground_truth: Any = None,
    extra_info: Any = None,
    index: str | None = None,
    kind: str = "guarded",
    encoder: str | None = None,
    solution_strs: Iterable[str] | None = None,
    **_: Any,
) -> float | list[float]:
    """The index comes from verl's `reward_kwargs`, or from the variable BERTGRAMS_INDEX."""
    if not (index := index or os.environ.get("BERTGRAMS_INDEX")):
        raise BertgramsError(
            "set BERTGRAMS_INDEX, or `index` in reward_kwargs, to an index's folder"
        )
    reward = _reward(index, kind, encoder=encoder)
    return reward([solution_str])[0] if solution_strs is None else reward(solution_strs)
