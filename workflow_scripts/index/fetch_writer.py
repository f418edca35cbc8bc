"""Download the background's writer if need be."""

from bertgrams.fitting.background import choose_writer
from bertgrams.storage import read_json, write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    written_in = read_json(job.input.report)["written_in"]
    write_json(job.output.writer, choose_writer(job.settings.background, written_in))
