"""Download a corpus if need be, and note its content and its size."""

from bertgrams.readers.locations import corpus_files, estimate_tokens
from bertgrams.storage import data_fingerprint, write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    files = corpus_files(job.values["locations"])
    listing = {"fingerprint": data_fingerprint(files), "tokens": estimate_tokens(files)}
    write_json(job.output.listing, listing)
