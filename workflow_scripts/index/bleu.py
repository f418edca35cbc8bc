"""Count the corpus's n-grams."""

from bertgrams.fitting.counting import count_ngrams
from bertgrams.fitting.splits import piece_blocks
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    count_ngrams(piece_blocks(job.input.train), job.output.bleu)
