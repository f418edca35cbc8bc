"""An index that is fit to share: no sentence, no n-gram, no hash, and no centroid of few tokens."""

from pathlib import Path

import numpy as np
import torch

from bertgrams.encoder.model import Encoder
from bertgrams.errors import BertgramsError
from bertgrams.fitting.calibration import calibrate_corpus
from bertgrams.fitting.contrast import contrast
from bertgrams.fitting.folds import FOLDS, Passages
from bertgrams.fitting.left_out import Corpus
from bertgrams.index.centroids import Centroids
from bertgrams.index.folder import FORMAT_VERSION, check_destination, publish
from bertgrams.index.parts import Index
from bertgrams.progress import Progress
from bertgrams.storage import array_bytes, checksum, map_arrays

MIN_TOKENS = 5  # in each centroid, and so for each word
BLUR = 5  # of the whitening; see `fit_misfit`
MIN_HELD_OUT = 200  # sentences, to calibrate an index of format 1 again


def _merge_word(
    vectors: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One word's centroids and counts after merging, and which of them each old one went into.
    The smallest goes first, to wherever it adds least squared distance, as in Ward's method."""
    vectors, counts, into = vectors.astype(np.float32), counts.astype(float), np.arange(len(counts))
    alive = np.ones(len(counts), bool)
    while counts[small := np.where(alive, counts, np.inf).argmin()] < MIN_TOKENS:
        alive[small] = False
        costs = np.square(vectors - vectors[small]).sum(1) * counts / (counts + counts[small])
        target = np.where(alive, costs, np.inf).argmin()
        counts[target] += counts[small]
        vectors[target] += (vectors[small] - vectors[target]) * counts[small] / counts[target]
        into[into == small] = target
    return vectors[alive].astype(np.float16), counts[alive].astype(int), np.cumsum(alive)[into] - 1


def merge_small(
    centroids: Centroids, counts: np.ndarray
) -> tuple[Centroids, np.ndarray, np.ndarray]:
    """The new centroids and counts, and [C] each old centroid's new row, or -1 if it is dropped."""
    words = np.flatnonzero(centroids.word_totals(counts) >= MIN_TOKENS)
    if not len(words):
        raise BertgramsError(
            f"no word of this corpus is used {MIN_TOKENS} times, so none can be shared"
        )
    sizes, rows, parts = 0 * centroids.sizes, np.full(len(counts), -1), []
    progress, total = Progress("words merged", len(words)), 0
    for word in words:
        own = centroids.starts[word] + np.arange(centroids.sizes[word])
        old = centroids.take(torch.from_numpy(own)).numpy()
        vectors, merged, into = _merge_word(old, counts[own])
        parts.append((vectors, merged))
        rows[own], sizes[word], total = total + into, len(merged), total + len(merged)
        progress.advance()
    vectors, merged = map(np.concatenate, zip(*parts, strict=True))
    return Centroids.of(vectors, sizes, centroids.packing), merged, rows


def _passages(index: Index, encoder: Encoder) -> Passages:
    advice = "; export the index that `fit` made"
    if index.likeness or index.manifest.get("exported"):
        return Passages.of(index.table("passages", advice))
    pieces = encoder.tokenizer.encode(index.table("real", advice)["text"].to_pylist())
    if len(pieces) < MIN_HELD_OUT:
        raise BertgramsError(
            f"{index.name} is of format 1, and has {len(pieces)} held-out sentences of the "
            f"{MIN_HELD_OUT} that calibrating it again needs. Fit it again, and export that."
        )
    rows = np.arange(len(pieces))  # in no order, so they are taken as one run
    return Passages(pieces, rows % FOLDS, 0 * rows, np.full(len(rows), -1))


def export_index(index: Index, encoder: Encoder, folder: Path) -> None:
    if index.folder and folder.resolve().is_relative_to(index.folder.resolve()):
        raise BertgramsError(f"{folder} is the index itself, or inside it; export to a new folder")
    check_destination(folder)
    passages = _passages(index, encoder)
    stored = index.likeness and [
        map_arrays(index.part(name)) for name in ("own_side", "background")
    ]
    centroids, counts, new_rows = merge_small(index.centroids, index.counts)
    trained = passages.row >= 0
    pieces = passages.pieces[np.flatnonzero(trained)]
    vectors = encoder.embed(pieces).half().cpu()
    rows = new_rows[index.centroids.nearest(pieces.ids, vectors).numpy()]
    corpus = Corpus(
        centroids, counts, None, pieces, vectors, passages.fold[trained], MIN_TOKENS, rows
    )
    passages.row = np.where(trained, np.cumsum(trained) - 1, -1)
    calibration, own = calibrate_corpus(encoder, corpus, passages, 0, BLUR)

    parts = {
        "centroids": array_bytes(centroids.to_arrays() | {"counts": counts}),
        "calibration": array_bytes(calibration),
    }
    if stored:
        common = stored[1]["counts"] * (
            stored[1]["counts"] >= MIN_TOKENS
        )  # that text is a user's too
        likeness = contrast(stored[0] | own, stored[1] | {"counts": common})
        del likeness["precision"]  # the covariance of a few sentences can tell which they were
        parts["likeness"] = array_bytes(likeness)
    about = index.manifest["corpus"] | {"fingerprint": checksum(parts["centroids"])}
    changed = {"bertgrams_index": FORMAT_VERSION, "bertgrams": len(counts), "corpus": about}
    publish(folder, index.manifest | changed | {"exported": True}, parts)
