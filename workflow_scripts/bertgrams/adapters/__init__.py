"""An index as the reward of any trainer. None of these imports the trainer."""

from bertgrams.adapters.projection import project
from bertgrams.adapters.trl import TRLReward
from bertgrams.scoring.reward import Reward

__all__ = ["Reward", "TRLReward", "project"]
