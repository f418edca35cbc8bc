"""Download the encoder if need be, and keep its tokenizer."""

from bertgrams.hub import model_folder
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    PieceTokenizer.from_model(model_folder(job.settings.encoder.name)).save(job.output.tokenizer)
