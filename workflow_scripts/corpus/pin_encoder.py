"""Settle the encoder's revision and the layer's number."""

from dataclasses import asdict

from bertgrams.encoder.spec import pin_encoder
from bertgrams.storage import write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    spec = asdict(pin_encoder(job.settings.encoder.name, job.settings.encoder.layer))
    # With the fingerprint of a folder's files: an unchanged output would rerun nothing after it.
    write_json(job.output.encoder, {"model": spec, "content": job.values["content"]})
