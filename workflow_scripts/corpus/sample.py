"""Draw the train, calibration and test splits."""

from bertgrams.fitting.sampling import draw_splits
from bertgrams.readers.files import read_corpus
from bertgrams.storage import write_json
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    reading = job.settings.reading
    report = draw_splits(
        read_corpus(job.sources["corpus"], reading),
        read_corpus(job.sources["held_out"], reading) if job.sources["held_out"] else None,
        PieceTokenizer.load(job.input.tokenizer),
        job.settings,
        job.output,
    )
    write_json(job.output.report, report)
