"""Collect the two-clause sentences of Figure 2."""

from bertgrams.paper.clause_pairs import halve
from bertgrams.paper.connectives import mine_clauses
from bertgrams.paper.discofuse import read_discofuse
from bertgrams.readers.files import read_corpus
from bertgrams.readers.locations import corpus_files
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    reading, tokenizer = job.settings.reading, PieceTokenizer.load(job.input.tokenizer)
    wanted, source = job.settings.long_range, job.sources["long_range"]
    if wanted.source == "discofuse":
        found = read_discofuse(corpus_files(source), reading.encoding)
    else:
        found = mine_clauses(read_corpus(source, reading), reading.language)
    halve(found, wanted.sentences, job.settings.seed, tokenizer, job.output)
