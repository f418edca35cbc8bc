"""Learning from held-out sentences what distances are normal for this corpus."""

from pathlib import Path

import numpy as np

from bertgrams.corpus.ragged import budgeted
from bertgrams.corpus.splits import read_pieces
from bertgrams.progress import Progress
from bertgrams.reward.centroids import Centroids
from bertgrams.reward.encoder import Encoder
from bertgrams.reward.matching import bandwidth, match
from bertgrams.reward.misfit import fit_misfit
from bertgrams.reward.probe import take_probe
from bertgrams.reward.typicality import Typicality
from bertgrams.storage import map_arrays, write_arrays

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
