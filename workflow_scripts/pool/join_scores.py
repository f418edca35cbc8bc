"""Put each row's scores beside its own columns."""

import pyarrow.parquet as pq

from bertgrams.selection.output import Part, write_rows
from bertgrams.selection.shards import Shards
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    shards, scores = Shards(job.input.shards), map(pq.read_table, job.input.scores)
    write_rows((Part.of(shards, *pair) for pair in enumerate(scores)), job.output.rows)
