"""Merge the buckets' centroids."""

from bertgrams.fitting.assembly import assemble
from bertgrams.storage import map_arrays
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    size = len(map_arrays(job.input.counts)["counts"])
    assemble(job.input.buckets, job.input.train, size, job.output.centroids, job.output.examples)
