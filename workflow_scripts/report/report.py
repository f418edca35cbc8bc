"""Gather the results in one page."""

import yaml

from bertgrams.index.folder import read_manifest
from bertgrams.paper.report import write_report
from bertgrams.paper.timings import stage_timings
from bertgrams.tables import write_csv
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    write_csv(job.output.timings, stage_timings(job.output.page.parent / "benchmarks"))
    settings = job.values["settings"]
    write_report(
        job.output.page,
        {path.stem: path for path in [*job.input.tables, job.input.long_range, job.output.timings]},
        list(zip(job.input.figures, job.input.captions, strict=True)),
        job.input.samples,
        {
            "corpus": settings["corpus"],
            "index": read_manifest(job.input.index.parent),
            "settings": yaml.safe_dump(settings, allow_unicode=True, default_flow_style=None),
        },
    )
