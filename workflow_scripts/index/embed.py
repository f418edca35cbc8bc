"""Embed one shard of the training split."""

from bertgrams.encoder.model import Encoder
from bertgrams.fitting.shards import embed_shard
from bertgrams.storage import map_arrays
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    embed_shard(
        Encoder.pinned(job.input.encoder, **job.hardware),
        job.input.train,
        map_arrays(job.input.counts)["counts"],
        int(job.wildcards["part"]),
        job.values["shards"],
        job.values["buckets"],
        job.output.shard,
    )
