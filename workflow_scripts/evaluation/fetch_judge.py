"""Download the judge if need be."""

from bertgrams.hub import describe_model
from bertgrams.storage import write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    write_json(
        job.output.judge,
        {"model": describe_model(job.settings.evaluation.judge), "content": job.values["content"]},
    )
