"""An index as the reward of any trainer. Only `TokenGRPOTrainer` imports one, on first use."""

from typing import Any

from bertgrams.adapters.projection import project
from bertgrams.adapters.trl import TRLReward
from bertgrams.scoring.reward import Reward

__all__ = ["Reward", "TRLReward", "project"]


def __getattr__(name: str) -> Any:
    if name != "TokenGRPOTrainer":
        raise AttributeError(f"module 'bertgrams.adapters' has no attribute {name!r}")
    from bertgrams.teaching.trainer import TokenGRPOTrainer

    return TokenGRPOTrainer
