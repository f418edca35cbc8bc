"""Put each row's scores beside its own columns."""

import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.selection.columns import with_columns
from bertgrams.selection.output import write_rows
from bertgrams.selection.shards import Shards
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    shards = Shards(job.input.shards)

    def joined(shard: int) -> pa.Table:
        scored = with_columns(shards.rows(shard), pq.read_table(job.input.scores[shard]))
        return with_columns(scored, shards.texts(shard, "source", "row"))

    write_rows(map(joined, range(len(shards))), job.output.rows)
