"""Train the policy by maximum likelihood: afresh, or on from a stored state."""

from bertgrams.fitting.splits import read_pieces
from bertgrams.policy.files import place, save_policy
from bertgrams.policy.gru import Policy
from bertgrams.policy.likelihood import train_likelihood
from bertgrams.policy.training import Training
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    corpus, settings = read_pieces(job.input.train), job.settings
    policy = place(
        Policy.for_corpus(corpus, settings.seed, **vars(settings.policy)), **job.hardware
    )
    training = Training(policy, settings.pretrain.learning_rate, settings.seed, job.checkpoint())
    if "state" in vars(job.input) and training.step == 0:
        training.restore(job.input.state)
    step = train_likelihood(training, corpus, read_pieces(job.input.held_out), settings.pretrain)
    if "state" in vars(job.output):
        training.save(job.output.state)
    training.finish(step, None if settings.pretrain.steps else "best")
    tokenizer = job.input.tokenizer.read_text("utf-8")
    save_policy(job.output.policy, policy, **training.facts, tokenizer=tokenizer)
