"""Say what scoring the pool will cost."""

from bertgrams.selection.scores import forecast_scores
from bertgrams.selection.shards import Shards
from bertgrams.tables import write_lines
from bertgrams.workflow.job import Job
from bertgrams.workflow.pinned import pinned_scorer


def main(job: Job) -> None:
    scorer = pinned_scorer(job.input.pin, **job.hardware)
    write_lines(job.output.forecast, [forecast_scores(scorer, Shards(job.input.shards))])
