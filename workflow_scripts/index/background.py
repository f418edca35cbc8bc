"""Measure the text that likeness contrasts the corpus with."""

from typing import Any

from bertgrams.encoder.spec import EncoderSpec
from bertgrams.fitting.background import make_background
from bertgrams.readers.files import read_corpus
from bertgrams.storage import read_json
from bertgrams.workflow.job import Job
lazy from bertgrams.encoder.model import Encoder


def main(job: Job) -> None:
    spec, given = EncoderSpec(**read_json(job.input.encoder)["model"]), job.sources["against"]

    def encoder() -> Any:
        return Encoder(spec, **job.hardware)

    against = read_corpus(given, job.settings.reading) if given else None
    writer = None if given else read_json(job.input.writer[0])
    make_background(against, writer, job.settings, spec, encoder, job.output.background)
