"""Fit the BLEU table."""

from bertgrams.fitting.splits import read_pieces
from bertgrams.index.bleu import BleuTable
from bertgrams.storage import write_arrays
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    write_arrays(job.output.bleu, BleuTable.fit(read_pieces(job.input.train)).to_arrays())
