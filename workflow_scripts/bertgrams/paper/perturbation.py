"""Figure 1: how far replacing one token moves the embedding of every other."""

from collections.abc import Callable

import numpy as np
from torch import Tensor

from bertgrams.progress import Progress
from bertgrams.text.ragged import Ragged

SENTENCES_PER_STEP = 512


def perturbation_matrix(
    embed: Callable[[Ragged], Tensor],
    sentences: Ragged,
    counts: np.ndarray,
    draws: int,
    gamma: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """[T, T] the mean kernel at each position (column) after replacing one (row) by a draw from
    the unigram `counts`, and [T] the draws behind each row. All sentences have T pieces."""
    length = int(sentences.lengths[0])
    positions = rng.permutation(max(draws, length)) % length  # uniform, and no row is left empty
    owners = np.arange(len(positions)) % len(sentences)
    sums, progress = np.zeros((length, length)), Progress("perturbations", len(positions))
    by_owner = np.argsort(owners, kind="stable")  # a reused sentence is embedded once
    for step in np.split(by_owner, range(SENTENCES_PER_STEP, len(by_owner), SENTENCES_PER_STEP)):
        distinct, rows = np.unique(owners[step], return_inverse=True)
        before = embed(sentences[distinct]).float().view(len(distinct), length, -1)[rows.tolist()]
        changed = sentences[owners[step]]
        replacements = rng.choice(len(counts), len(step), p=counts / counts.sum())
        changed.ids[changed.starts + positions[step]] = replacements
        after = embed(changed).float().view_as(before)  # [B, T, d]
        kernel = (after - before).square().sum(2).mul(-gamma).exp()
        np.add.at(sums, positions[step], kernel.cpu().numpy())
        progress.advance(len(step))
    totals = np.bincount(positions)
    return sums / totals[:, None], totals
