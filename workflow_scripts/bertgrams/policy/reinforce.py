"""REINFORCE (Section 3.2): one loop for every reward."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bertgrams.policy.decoding import sample
from bertgrams.policy.files import save_policy
from bertgrams.policy.gru import Choices, Policy
from bertgrams.policy.likelihood import corpus_batch
from bertgrams.policy.prices import PolicyPrices
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.progress import Progress
from bertgrams.text.ragged import Ragged


def policy_gradient_loss(choices: Choices, samples: Ragged, returns: np.ndarray) -> Tensor:
    """The baseline is the mean return of the sentences that reach the same position."""
    baseline = np.bincount(samples.position, returns) / np.bincount(samples.position)
    advantages = torch.from_numpy(returns - baseline[samples.position]).to(choices.log_prob)
    return -(advantages * choices.log_prob).sum() / len(samples)


def reinforce_step(
    training: Training,
    rewards: Rewards,
    anchor: Policy | None = None,
    corpus: Ragged | None = None,
    prices: PolicyPrices | None = None,
) -> dict[str, float]:
    policy, weights, batch = training.policy, rewards.recipe, rewards.recipe.batch
    samples = sample(policy, batch, training.rng())
    returns, record = rewards.returns(samples, training.extras)

    choices = policy(samples)
    loss = policy_gradient_loss(choices, samples, returns)
    with torch.set_grad_enabled(weights.beta > 0 or weights.anchor_temperature != 1):
        entropy = choices.entropy()  # [N]
        damping = torch.from_numpy((samples.position + 1.0) ** -weights.alpha).to(entropy)
    loss = loss - weights.beta * (damping * entropy).sum() / batch  # equation 8
    if anchor and weights.kl_weight:
        with torch.no_grad():
            anchored = anchor(samples)
        divergence = choices.divergence(anchored)
        # Up to a constant and a factor, this is the divergence from the anchor at its temperature.
        sharpened = divergence + (1 - weights.anchor_temperature) * entropy
        loss = loss + weights.kl_weight * sharpened.sum() / batch
        record["kl"] = divergence.mean().item()
    if prices:
        loss = loss + prices.cost(samples, choices).sum() / batch
    if corpus and weights.ml_weight:
        real = corpus_batch(corpus, batch, training)
        loss = loss - weights.ml_weight * policy(real).log_prob.sum() / len(real)

    training.update(loss)
    return record | {"entropy": entropy.mean().item()}


def reinforce(
    training: Training,
    rewards: Rewards,
    anchor: Policy | None = None,
    corpus: Ragged | None = None,
    until: Callable[[], bool] = lambda: False,
) -> None:
    """Train the policy in place, for the recipe's steps or `until` it is done. With `averaging`, it
    ends as a moving average of its weights."""
    recipe = rewards.recipe
    steps, snapshots, averaging = recipe.steps, recipe.snapshots, recipe.averaging
    due = {round(steps * (n / snapshots) ** 1.5) for n in range(1, snapshots)}  # denser early
    if training.step == 0:  # at once, where gradient steps would take hundreds
        training.policy.sharpen(recipe.anchor_temperature)
    if averaging and training.step == 0:
        training.keep_weights("average")
    rate, prices = recipe.price_rate, None
    if corpus and rate:
        prices = PolicyPrices(training.policy, corpus, rate, training.extras)
    progress = Progress("steps", steps, training.step)
    while training.step < steps and not until():
        started = time.perf_counter()
        record = reinforce_step(training, rewards, anchor, corpus, prices)
        if averaging:
            pairs = zip(
                training.weights("average").values(), training.policy.parameters(), strict=True
            )
            for average, weight in pairs:
                average.lerp_(weight.detach(), max(1 - averaging, 1 / training.step))
        progress.advance(note=", ".join(f"{name} {value:.3f}" for name, value in record.items()))
        speed = recipe.batch / (time.perf_counter() - started)
        training.facts["history"].append(
            {"step": training.step, **record, "samples_per_second": speed}
        )
        if training.step in due:
            training.snapshot()
        training.save_if_due()
    training.finish(training.step, "average" if averaging else None)


def save_reinforced(path: Path, training: Training, rewards: Rewards, tokenizer: str) -> None:
    facts = {"tokenizer": tokenizer, "temperature": rewards.recipe.temperature}
    save_policy(path, training.policy, **training.facts | facts)
