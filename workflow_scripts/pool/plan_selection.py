"""Contrast the corpus with a sample of the pool, and place the first pass's threshold."""

from bertgrams.index.folder import check_selectable
from bertgrams.selection.planning import plan_selection
from bertgrams.selection.shards import Shards
from bertgrams.tables import write_lines
from bertgrams.workflow.job import Job
from bertgrams.workflow.pinned import pinned_scorer


def main(job: Job) -> None:
    scorer, shards = pinned_scorer(job.input.pin, **job.hardware), Shards(job.input.shards)
    check_selectable(scorer.index.manifest, scorer.index.name)
    top = job.settings.pool.top
    forecast = plan_selection(scorer, shards, top, job.output.selector, job.output.plan)
    write_lines(job.output.forecast, [forecast])
