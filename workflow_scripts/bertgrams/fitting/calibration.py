"""Learning from held-out sentences what distances are normal for this corpus."""

from pathlib import Path

import numpy as np

from bertgrams.encoder.model import Encoder
from bertgrams.encoder.probe import take_probe
from bertgrams.fitting.signals import fit_misfit
from bertgrams.fitting.splits import read_pieces
from bertgrams.index.centroids import Centroids
from bertgrams.index.matching import bandwidth, match
from bertgrams.index.typicality import Typicality
from bertgrams.progress import Progress
from bertgrams.storage import map_arrays, write_arrays
from bertgrams.text.ragged import budgeted

MAX_FITTING_TOKENS = 60_000
TOKENS_PER_STEP = 16_384


def calibrate(encoder: Encoder, centroids: Path, split: Path, seed: int, path: Path) -> None:
    """Fit the token signals on part of the split, and rank tokens and sentences on the rest."""
    arrays, held_out = map_arrays(centroids), read_pieces(split)
    table = Centroids.from_arrays(arrays)
    cut = min(len(held_out) // 2, int(np.searchsorted(held_out.starts, MAX_FITTING_TOKENS)))
    progress = Progress("held-out tokens", len(held_out.ids))
    counts = table.word_totals(arrays["counts"])
    misfit = fit_misfit(encoder, table, counts, held_out[:cut], seed)
    progress.advance(int(held_out.starts[cut]))

    rest, measured = held_out[cut:], []
    for rows in budgeted(rest.lengths, TOKENS_PER_STEP):
        matches = match(encoder, table, rest[rows])
        measured.append((misfit.signals(matches), (matches.rows >= 0).cpu().numpy()))
        progress.advance(len(matches.rows))
    signals, seen = map(np.concatenate, zip(*measured, strict=True))
    typicality = Typicality.fit(misfit.combine(signals, rest.ids), seen, rest)
    scale = {"gamma": np.array([bandwidth(signals[seen, 0] ** 2)])}
    write_arrays(path, misfit.arrays | typicality.arrays | take_probe(encoder) | scale)
