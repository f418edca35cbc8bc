"""What a sampled batch earns, and which of its tokens get the credit."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bertgrams.index.bleu import BleuTable
from bertgrams.policy.recipes import Recipe
from bertgrams.scoring.guarded import piece_rewards
from bertgrams.scoring.scorer import Scorer
from bertgrams.storage import map_arrays
from bertgrams.text.ragged import Ragged

MAX_SURPRISE = 10.0
FREQUENCY_MEMORY = 0.9  # of the running frequencies, per step


def rewards_to_go(samples: Ragged, rewards: np.ndarray) -> np.ndarray:
    """[N] each token's reward plus all that follow it in its sentence."""
    return samples.padded(rewards)[:, ::-1].cumsum(1)[:, ::-1][samples.sentence, samples.position]


def shared_with_neighbours(samples: Ragged, rewards: np.ndarray, decay: float) -> np.ndarray:
    """[N] rewards from both sides, fading with distance: BERT looks both ways."""
    grid = samples.padded(rewards - rewards.mean())
    distance = np.abs(np.arange(grid.shape[1]) - np.arange(grid.shape[1])[:, None])
    return np.einsum("bt,ts->bs", grid, decay**distance)[samples.sentence, samples.position]


def overuse(rows: np.ndarray, counts: np.ndarray, state: dict[str, Tensor]) -> np.ndarray:
    """log(the policy's running frequency / the corpus's) of each BERT-gram; updates the former."""
    corpus, one_use = counts / counts.sum(), (1 - FREQUENCY_MEMORY) / len(rows)
    running = state["bertgrams"].cpu().numpy() if "bertgrams" in state else corpus
    used = np.bincount(rows, minlength=len(counts))
    state["bertgrams"] = torch.from_numpy(FREQUENCY_MEMORY * running + one_use * used)
    # Below a use or two in the remembered batches, frequencies cannot be told apart.
    return np.log((running[rows] + 2 * one_use) / (corpus[rows] + 2 * one_use))


@dataclass
class Rewards:
    recipe: Recipe
    bleu: BleuTable | None = None  # each is needed only where the recipe gives it a weight
    scorer: Scorer | None = None

    @classmethod
    def of_arm(cls, recipe: Recipe, inputs: Mapping[str, Path], **hardware: str) -> Rewards:
        """For the paper's recipe, from the stamp of an `index`, or else from a table of `bleu`."""
        if "index" not in inputs:
            return cls(recipe, BleuTable.from_arrays(map_arrays(inputs["bleu"])))
        scorer = Scorer.load(inputs["index"].parent, **hardware)
        return cls(recipe, scorer.index.bleu, scorer)

    def returns(
        self, samples: Ragged, state: dict[str, Tensor]
    ) -> tuple[np.ndarray, dict[str, float]]:
        """[N] the return credited to each token, and each reward's mean for the record."""
        weights, record = self.recipe, {}
        rewards, nearby = np.zeros((2, len(samples.ids)))
        if self.bleu:
            shaped = self.bleu.shaped(samples)
            record["bleu"] = shaped.sum() / len(samples)
            rewards += weights.bleu_weight * shaped
        guarded = weights.guarded_weight or weights.guarded_for_kernel
        others = weights.bertgram_weight or weights.typicality_weight or weights.coverage_weight
        if self.scorer and (guarded or others):
            grams, kernel, surprise, _ = tokens = self.scorer.measure_pieces(samples)
            record |= {"bertgram": samples.means(kernel).mean(), "surprise": surprise.mean()}
            if guarded:
                earned = piece_rewards(self.scorer.measurer, samples, tokens)
                record["guarded"] = samples.means(earned).mean()
                nearby += weights.guarded_weight * earned
                kernel = earned if weights.guarded_for_kernel else kernel
            rewards += weights.bertgram_weight * kernel / samples.lengths[samples.sentence]
            nearby -= weights.typicality_weight * np.minimum(surprise, MAX_SURPRISE)
            if weights.coverage_weight and (grams >= 0).any():
                excess = overuse(grams[grams >= 0], self.scorer.index.counts, state)
                nearby[grams >= 0] -= weights.coverage_weight * excess
        returns = rewards_to_go(samples, rewards)
        if nearby.any():
            returns += shared_with_neighbours(samples, nearby, weights.credit_decay)
        return returns, {name: float(value) for name, value in record.items()}
