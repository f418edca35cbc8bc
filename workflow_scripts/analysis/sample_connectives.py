"""Collect the two-clause sentences of Figure 2."""

from bertgrams.paper.clause_pairs import halve
from bertgrams.paper.connectives import mine_clauses
from bertgrams.paper.discofuse import read_discofuse
from bertgrams.readers.files import read_records
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    reading, tokenizer = job.settings.reading, PieceTokenizer.load(job.input.tokenizer)
    if job.settings.source == "discofuse":
        found = read_discofuse(job.input.corpus, reading.encoding)
    else:
        found = mine_clauses(read_records(job.input.corpus, reading, corpus=True), reading.language)
    halve(found, job.settings.sentences, job.settings.seed, tokenizer, vars(job.output))
