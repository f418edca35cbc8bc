"""Score one shard of the pool."""

from bertgrams.selection.scores import score_shard
from bertgrams.selection.shards import Shards
from bertgrams.workflow.job import Job
from bertgrams.workflow.pinned import pinned_scorer


def main(job: Job) -> None:
    scorer, shards = pinned_scorer(job.input.pin, **job.hardware), Shards(job.input.shards)
    score_shard(scorer, shards, int(job.wildcards["part"]), job.output.scores)
