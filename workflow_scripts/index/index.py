"""Put the parts together as an index."""

from bertgrams.fitting.publishing import publish_index
from bertgrams.storage import read_json
from bertgrams.tables import write_lines
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    encoder, corpus = read_json(job.input.encoder)["model"], read_json(job.input.report)
    folder, chosen = job.output.stamp.parent, dict(job.settings.index)
    fingerprint = publish_index(folder, job.input, encoder, corpus, **chosen)
    write_lines(job.output.stamp, [fingerprint])
