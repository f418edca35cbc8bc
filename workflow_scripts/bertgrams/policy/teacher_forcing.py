"""A whole run of maximum likelihood, from the splits to a policy's file."""

from collections.abc import Mapping
from pathlib import Path

from bertgrams.fitting.splits import read_pieces
from bertgrams.policy.files import place, save_policy
from bertgrams.policy.gru import Policy
from bertgrams.policy.likelihood import train_likelihood
from bertgrams.policy.training import Training
from bertgrams.settings import Settings


def teacher_forcing(
    inputs: Mapping[str, Path],
    outputs: Mapping[str, Path],
    settings: Settings,
    steps: int | None,
    checkpoint: Path,
) -> None:
    """Either side may name a `state`: an earlier run's to go on from, or this one's to keep."""
    corpus, held_out = read_pieces(inputs["train"]), read_pieces(inputs["held_out"])
    policy = Policy.for_corpus(corpus, settings.seed, **dict(settings.policy))
    place(policy, settings.device, settings.precision)
    training = Training(policy, settings.pretrain.learning_rate, settings.seed, checkpoint)
    if "state" in inputs and training.step == 0:
        training.restore(inputs["state"])
    step = train_likelihood(training, corpus, held_out, settings.pretrain, steps)
    if "state" in outputs:
        training.save(outputs["state"])
    training.finish(step, None if steps else "best")
    tokenizer = inputs["tokenizer"].read_text("utf-8")
    save_policy(outputs["policy"], policy, **training.facts, tokenizer=tokenizer)
