"""Calibrate fluency, and keep the corpus's side of likeness."""

from bertgrams.encoder.model import Encoder
from bertgrams.fitting.calibration import calibrate
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    encoder = Encoder.pinned(job.input.encoder, **job.hardware)
    calibrate(encoder, job.input | job.output, job.input.shards, job.settings.seed)
