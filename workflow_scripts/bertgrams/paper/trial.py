"""Training an arm of the paper's recipe until its samples have a given diversity."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bertgrams.evaluation.diversity import distinct_ngrams
from bertgrams.policy.decoding import sample
from bertgrams.policy.gru import Policy
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.reinforce import reinforce
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.settings import Reinforcing
from bertgrams.text.ragged import Ragged

Point = dict[str, Any]
STEPS_BETWEEN_CHECKS = 5
TEMPERATURES = np.linspace(0.005, 2.56, 512).round(3).tolist()


def arm_recipe(arm: str, rl: Reinforcing, steps: int, rate: float, beta: float) -> Recipe:
    weight = 0 if arm == "n-gram" else rl.bertgram_weight
    mix: dict[str, Any] = {"bertgram_weight": weight, "bleu_weight": 1 - weight}
    mix["guarded_for_kernel"] = arm == "guarded"
    return Recipe(steps, rl.batch, rate, beta=beta, alpha=rl.alpha, **mix)


def at_diversity(policy: Policy, rho2: float, size: int, seed: int) -> tuple[float, Ragged]:
    """The temperature whose samples come nearest to this ρ2, and those samples."""

    def draw(temperature: float) -> Ragged:
        return sample(policy, size, np.random.default_rng(seed), temperature)

    above = bisect_left(TEMPERATURES, rho2, key=lambda own: distinct_ngrams(draw(own), 2))
    drawn = ((own, draw(own)) for own in TEMPERATURES[max(above - 2, 0) : above + 2])
    return min(drawn, key=lambda found: abs(distinct_ngrams(found[1], 2) - rho2))


def train_to(
    training: Training, rewards: Rewards, targets: Sequence[float], size: int
) -> list[Point]:
    """A point for each target: samples from the first check at which ρ2 was that low, or else from
    the last step. A change of temperature closes the gap, which is small if it was `reached`."""
    points: list[Point] = training.facts.setdefault("points", [])
    recipe, policy, targets = rewards.recipe, training.policy, sorted(targets, reverse=True)

    def keep(target: float, reached: bool) -> None:
        temperature, samples = at_diversity(policy, target, size, training.seed)
        reward = rewards.returns(samples, {})[0][samples.starts].mean()
        point = {"target": target, "learning_rate": recipe.learning_rate, "beta": recipe.beta}
        point |= {"step": training.step, "reached": reached, "temperature": temperature}
        points.append(point | {"reward": float(reward), "samples": samples.tolist()})

    def check() -> bool:
        if training.step % STEPS_BETWEEN_CHECKS == 0 or training.step == recipe.steps:
            rho2 = distinct_ngrams(sample(policy, size, training.rng(2)), 2)
            for target in targets[len(points) :]:
                if rho2 <= target or training.step == recipe.steps:
                    keep(target, rho2 <= target)
        return len(points) == len(targets)

    reinforce(training, rewards, until=check)
    check()
    return points


def best_point(sweep: Sequence[Mapping[str, Any]], target: float) -> Mapping[str, Any]:
    """By the arm's own reward, so that the trial compares rewards, and no judge has a part."""
    points = (point for point in sweep if point["target"] == target)
    return max(points, key=lambda point: (point["reached"], point["reward"]))
