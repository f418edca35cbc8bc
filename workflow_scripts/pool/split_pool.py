"""Read the pool once, and cut it into shards."""

from bertgrams.errors import BertgramsError
from bertgrams.readers.locations import corpus_files
from bertgrams.selection.shards import split_pool
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    if not job.sources["pool"]:
        raise BertgramsError("pool.files is not set")
    split_pool(corpus_files(job.sources["pool"]), job.settings, job.output.shards)
