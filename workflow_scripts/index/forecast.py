"""Say what the fit will cost."""

from bertgrams.encoder.model import Encoder
from bertgrams.fitting.forecast import forecast
from bertgrams.fitting.splits import read_pieces
from bertgrams.storage import map_arrays
from bertgrams.tables import write_lines
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    encoder = Encoder.pinned(job.input.encoder, **job.hardware)
    trial, counts = read_pieces(job.input.train, stop=100), map_arrays(job.input.counts)["counts"]
    write_lines(job.output.forecast, [forecast(encoder, trial, counts, job.settings.index.k)])
