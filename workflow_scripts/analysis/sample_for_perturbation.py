"""Draw sentences of the one length that Figure 1 uses."""

from bertgrams.fitting.sampling import draw_of_length
from bertgrams.readers.files import read_corpus
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    reading, wanted = job.settings.reading, job.settings.perturbation
    draw_of_length(
        read_corpus(job.sources["corpus"], reading),
        PieceTokenizer.load(job.input.tokenizer),
        wanted.length,
        wanted.sentences,
        reading.language,
        job.settings.seed,
        job.output.sentences,
    )
