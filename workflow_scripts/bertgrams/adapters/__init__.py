"""An index as the reward of any trainer. Only `TokenGRPOTrainer` imports one, on first use."""

from bertgrams.adapters.projection import project
from bertgrams.adapters.trl import TRLReward
from bertgrams.scoring.reward import Reward
lazy from bertgrams.teaching.trainer import TokenGRPOTrainer as TokenGRPOTrainer

__all__ = ["Reward", "TRLReward", "project"]  # `import *` must work without TRL
