"""Say what the fit will cost."""

from bertgrams.encoder.model import Encoder
from bertgrams.fitting.forecast import forecast
from bertgrams.fitting.splits import read_pieces
from bertgrams.storage import map_arrays, read_json
from bertgrams.tables import write_lines
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    encoder = Encoder.pinned(job.input.encoder, **job.hardware)
    kept, counts = read_json(job.input.report)["kept"], map_arrays(job.input.counts)["counts"]
    trial, share = read_pieces(job.input.train, stop=100), kept["calibration"] / kept["train"]
    write_lines(
        job.output.forecast, [forecast(encoder, trial, counts, share, job.settings.index.k)]
    )
