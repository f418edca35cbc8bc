"""Settle the encoder's revision and the layer's number."""

from dataclasses import asdict

from bertgrams.encoder.spec import pin_encoder
from bertgrams.storage import write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    chosen = job.settings.encoder
    spec = asdict(pin_encoder(chosen.name, chosen.layer, chosen.int8))
    # With the fingerprint of a folder's files: an unchanged output would rerun nothing after it.
    write_json(job.output.encoder, {"model": spec, "content": job.values["content"]})
