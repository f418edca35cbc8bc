"""Figure 2: how far from a connective the reward tells real sentences from fakes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score

from bertgrams.encoder.model import Encoder
from bertgrams.index.bleu import BleuTable
from bertgrams.index.centroids import Centroids
from bertgrams.index.matching import bandwidth, kernel, match
from bertgrams.paper.clause_pairs import Aligned
from bertgrams.paper.statistics import Moments, compare, holm
from bertgrams.progress import Progress

Rows = list[dict[str, Any]]
SIGNIFICANCE = 0.05


def _grid(sentences: Aligned, values: np.ndarray, reach: int) -> np.ndarray:
    """[S, 2 * reach + 1] per-token values by position; NaN where a sentence does not reach."""
    offsets, width = sentences.offsets, 2 * reach + 1
    near = np.abs(offsets) <= reach
    cells = (sentences.pieces.sentence * width + offsets + reach)[near]
    size = len(sentences.pieces) * width
    counts = np.bincount(cells, minlength=size)
    return (np.bincount(cells, values[near], size) / np.where(counts, counts, np.nan)).reshape(
        -1, width
    )


class Contrast:
    """One reward's sums over real and fake sentences. The last column is the whole sentence."""

    def __init__(self, name: str, reach: int) -> None:
        self.name, self.reach = name, reach
        self.real, self.fake, self.paired = (Moments(2 * reach + 2) for _ in range(3))
        self.scores: list[np.ndarray] = []

    def add(self, both: Iterable[tuple[Aligned, np.ndarray, np.ndarray]]) -> None:
        """The real sentences and then the fakes, each with its tokens' and sentences' rewards."""
        real, fake = (np.c_[_grid(own, tokens, self.reach), whole] for own, tokens, whole in both)
        self.real.add(real)
        self.fake.add(fake)
        self.scores.append(np.stack([real[:, -1], fake[:, -1]]))
        # Two partners and their two fakes hold the same clauses, so that is the unit of pairing.
        real, fake = real.reshape(-1, 2, real.shape[1]), fake.reshape(-1, 2, real.shape[1])
        present = np.isfinite(real).sum(1)
        gap = np.nansum(real, 1) - np.nansum(fake, 1)
        self.paired.add(gap / np.where(present, present, np.nan))

    def rows(self) -> tuple[Rows, dict[str, Any]]:
        """A row for each position, and one for whole sentences."""
        columns = {
            "count": self.real.count.astype(int),
            "real": self.real.mean,
            "fake": self.fake.mean,
        }
        columns |= compare(self.real, self.fake, self.paired)
        real, fake = np.concatenate(self.scores, axis=1)
        auc = roc_auc_score(np.repeat([1, 0], len(real)), np.r_[real, fake])
        whole = {"reward": self.name} | {name: v[-1].item() for name, v in columns.items()}
        columns = {name: values[:-1] for name, values in columns.items()}
        columns |= {f"{name}_holm": holm(columns[name]) for name in ("p", "paired_p")}
        higher = np.where(columns["difference"] > 0, "real higher", "fake higher")
        columns["verdict"] = np.where(
            columns["paired_p_holm"] < SIGNIFICANCE, higher, "inconclusive"
        )
        rows = [
            {"reward": self.name, "position": n - self.reach}
            | {name: values[n].item() for name, values in columns.items()}
            for n in np.flatnonzero(columns["count"]).tolist()
        ]
        return rows, whole | {"auc": float(auc)}


def long_range(
    encoder: Encoder,
    centroids: Centroids,
    bleu: BleuTable,
    blocks: Iterable[Aligned],
    total: int,
    gamma: float | str,
    reach: int,
) -> tuple[Rows, Rows]:
    """Rows by position, and rows for whole sentences, for BERT-grams and for BLEU."""
    grams, ngrams = Contrast("bertgram", reach), Contrast("bleu", reach)
    progress = Progress("real and fake sentences", 2 * total)
    for real in blocks:
        both = real, real.exchanged()
        distances = [match(encoder, centroids, s.pieces).squared_distances() for s in both]
        if isinstance(gamma, str):  # from the first block
            gamma = bandwidth(distances[0])
        kernels = [kernel(found, gamma) for found in distances]
        grams.add((s, k, s.pieces.means(k)) for s, k in zip(both, kernels, strict=True))
        ngrams.add((s, bleu.shaped(s.pieces), bleu.score(s.pieces)) for s in both)
        progress.advance(2 * len(real.pieces))
    (first, first_whole), (second, second_whole) = grams.rows(), ngrams.rows()
    return first + second, [first_whole, second_whole]
