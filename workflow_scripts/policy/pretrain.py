"""Train the policy that RL starts from, by maximum likelihood."""

from bertgrams.policy.teacher_forcing import teacher_forcing
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    with job.checkpoint() as checkpoint:
        teacher_forcing(
            job.input, job.output, job.settings, job.settings.pretrain.steps, checkpoint
        )
