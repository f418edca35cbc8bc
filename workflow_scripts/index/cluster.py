"""Cluster one bucket of words."""

from bertgrams.fitting.clustering import cluster_bucket
from bertgrams.storage import map_arrays
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    cluster_bucket(
        job.input.shards,
        map_arrays(job.input.counts)["counts"],
        int(job.wildcards["part"]),
        job.values["buckets"],
        int(job.wildcards["k"]),
        job.settings.seed,
        job.output.bucket,
    )
