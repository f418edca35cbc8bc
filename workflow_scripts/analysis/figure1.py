"""The numbers of Figure 1."""

import numpy as np

from bertgrams.fitting.splits import read_pieces
from bertgrams.paper.perturbation import perturbation_matrix
from bertgrams.scoring.scorer import Scorer
from bertgrams.storage import map_arrays
from bertgrams.tables import write_csv, write_lines
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    scorer = Scorer.load(job.input.index.parent, **job.hardware)
    sentences, gamma = read_pieces(job.input.sentences), scorer.index.gamma
    matrix, draws = perturbation_matrix(
        scorer.encoder.embed,
        sentences,
        map_arrays(job.input.counts)["counts"],
        job.settings.perturbation.sentences,
        gamma,
        np.random.default_rng(job.settings.seed),
    )
    rows = [
        {"replaced": i + 1, "measured": j + 1, "kernel": kernel, "draws": draws[i]}
        for (i, j), kernel in np.ndenumerate(matrix)
    ]
    write_csv(job.output.table, rows)
    caption = (
        "Figure 1. One word piece is replaced by a draw from the corpus's unigrams. Each cell is "
        f"the mean kernel between a position's vectors before and after ({draws.sum():,} draws on "
        f"{len(sentences):,} sentences; layer {scorer.encoder.spec.layer}, γ = {gamma:g})."
    )
    write_lines(job.output.caption, [caption])
