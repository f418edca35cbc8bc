"""Calibrate typicality on held-out sentences."""

from bertgrams.encoder.model import Encoder
from bertgrams.fitting.calibration import calibrate
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    encoder, seed = Encoder.pinned(job.input.encoder, **job.hardware), job.settings.seed
    calibrate(encoder, job.input.centroids, job.input.split, seed, job.output.calibration)
