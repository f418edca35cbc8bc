"""Maximum-likelihood training by teacher forcing, until the held-out loss stops falling."""

import math
import time
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
import torch

from bertgrams.policy.gru import Policy
from bertgrams.policy.training import Training
from bertgrams.progress import Progress
from bertgrams.text.ragged import Ragged, budgeted

if TYPE_CHECKING:
    from bertgrams.settings import Pretraining

HELD_OUT_SENTENCES = 4000
MIN_IMPROVEMENT = 0.003  # nats a token


@torch.no_grad()
def log_likelihoods(policy: Policy, sentences: Ragged) -> np.ndarray:
    """[N] each token's log-probability; 0 for a piece outside the policy's vocabulary."""
    parts = [policy(sentences[rows]).log_prob for rows in budgeted(sentences.lengths, 2048)]
    return torch.cat(parts).cpu().numpy()


def held_out_loss(policy: Policy, sentences: Ragged) -> float:
    known = np.sum(policy.words_of(sentences.ids) < policy.size)
    return float(-log_likelihoods(policy, sentences).sum() / max(known, 1))


@lru_cache(1)
def _epoch_order(size: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch, 2]).permutation(size)


def corpus_batch(corpus: Ragged, size: int, training: Training) -> Ragged:
    epoch, number = divmod(training.step, max(1, len(corpus) // size))
    return corpus[_epoch_order(len(corpus), training.seed, epoch)[number * size :][:size]]


def likelihood_step(training: Training, batch: Ragged, dropout: float) -> float:
    policy, keep = training.policy, None
    if dropout:
        shape = len(batch.ids), policy.cell.hidden_size
        noise = np.frombuffer(training.rng().bytes(math.prod(shape)), np.uint8).reshape(shape)
        cut = min(round(dropout * 256), 255)
        keep = torch.from_numpy(noise >= cut).to(policy.device) * (256 / (256 - cut))
    loss = -policy(batch, keep).log_prob.mean()
    training.update(loss)
    return loss.item()


def _check(training: Training, held_out: Ragged, record: dict[str, float]) -> None:
    """Keep the best weights so far. A check that finds no gain halves the learning rate."""
    facts, loss = training.facts, held_out_loss(training.policy, held_out[:HELD_OUT_SENTENCES])
    facts["history"].append({"step": training.step, "held_out_loss": loss} | record)
    if loss > facts.get("best_loss", math.inf) - MIN_IMPROVEMENT:
        facts["setbacks"] += 1
        facts["learning_rate"] /= 2
    if loss < facts.get("best_loss", math.inf):
        facts["best_loss"], facts["best_step"] = loss, training.step
        training.keep_weights("best")
    if len(facts["history"]).bit_count() == 1:
        training.snapshot()


def train_likelihood(
    training: Training, corpus: Ragged, held_out: Ragged, settings: Pretraining, steps: int | None
) -> int:
    """Train for so many steps, or else to the best held-out loss; returns the step reached."""
    facts = training.facts
    facts.setdefault("setbacks", 0)
    interval = int(np.clip(len(corpus) // settings.batch // 2, 10, 1000))  # half an epoch
    progress = Progress("steps", steps, training.step)
    while training.step < steps if steps else facts["setbacks"] < settings.patience:
        started, batch = time.perf_counter(), corpus_batch(corpus, settings.batch, training)
        loss = likelihood_step(training, batch, settings.dropout)
        if training.step % interval == 0 or training.step == steps:
            speed = len(batch.ids) / (time.perf_counter() - started)
            _check(training, held_out, {"loss": loss, "tokens_per_second": speed})
        note = f"loss {loss:.3f}"
        note += f", held-out {facts['best_loss']:.3f}" if "best_loss" in facts else ""
        if not steps:  # the end is not known; this is the soonest that it can come
            checks = training.step // interval + settings.patience - facts["setbacks"]
            progress.total, note = checks * interval, f"longer while it improves; {note}"
        progress.advance(note=note)
        training.save_if_due()
    return steps or facts["best_step"]
