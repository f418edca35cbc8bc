"""The paper's reward (Section 4.1): each token against the nearest BERT-gram of its own word."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bertgrams.encoder.model import Encoder
from bertgrams.index.centroids import ROWS_PER_BLOCK, Centroids
from bertgrams.text.ragged import Ragged, spans


@dataclass
class Matches:
    """Tokens beside their nearest BERT-grams."""

    rows: Tensor  # [N], -1 for an unseen word
    vectors: Tensor  # [N, d]
    residuals: Tensor  # [N, d] float32; 0 for an unseen word

    @classmethod
    def of(
        cls, centroids: Centroids, words: np.ndarray, vectors: Tensor, known: np.ndarray
    ) -> Matches:
        rows = centroids.nearest(words, vectors)
        if not known.all():
            rows[torch.from_numpy(~known).to(rows.device)] = -1
        return cls(rows, vectors, centroids.residuals(rows, vectors).mul_((rows >= 0)[:, None]))

    @classmethod
    def blank(cls, vectors: Tensor) -> Matches:
        """As if every word were unseen."""
        rows = torch.full([len(vectors)], -1, device=vectors.device)
        return cls(rows, vectors, torch.zeros_like(vectors, dtype=torch.float32))

    def __getitem__(self, tokens: np.ndarray | slice) -> Matches:
        return Matches(self.rows[tokens], self.vectors[tokens], self.residuals[tokens])

    def __setitem__(self, tokens: np.ndarray, other: Matches) -> None:
        self.rows[tokens], self.residuals[tokens] = other.rows, other.residuals

    @property
    def seen(self) -> np.ndarray:
        return (self.rows >= 0).cpu().numpy()

    def squared_distances(self) -> np.ndarray:
        """[N] infinite for an unseen word."""
        return np.where(self.seen, self.residuals.norm(dim=1).cpu().numpy() ** 2, np.inf)


def match(encoder: Encoder, centroids: Centroids, pieces: Ragged) -> Matches:
    known = pieces.ids != encoder.tokenizer.unknown  # that stands for any word, so matches none
    return Matches.of(centroids, pieces.ids, encoder.embed(pieces), known)


def without_own(
    centroids: Centroids,
    counts: np.ndarray,
    words: np.ndarray,
    groups: np.ndarray,
    own: Matches,
    counted: np.ndarray,
) -> Matches:
    """The matches that tokens would have if their group had not been in the corpus.

    `counted` says which of the tokens the centroids were fitted on, and `counts` how many tokens
    each centroid has. Each group gets a copy of its words' centroids, with its own taken out.
    """
    pairs, local = np.unique(groups.astype(np.int64) << 32 | words, return_inverse=True)
    word = pairs & 0xFFFFFFFF
    copies = Ragged(spans(centroids.starts[word], centroids.sizes[word]), centroids.sizes[word])
    members = np.flatnonzero(counted & own.seen)
    place = own.rows.cpu().numpy()[members] - centroids.starts[words[members]]
    moved, which, taken = np.unique(
        copies.starts[local[members]] + place, return_inverse=True, return_counts=True
    )
    left = counts[copies.ids]
    left[moved] -= taken
    # The residuals of a mean's members add up to 0, so those of the rest are minus the group's.
    pull = torch.zeros(len(moved), own.vectors.shape[1])
    pull.index_add_(0, torch.from_numpy(which), own.residuals[torch.from_numpy(members)].cpu())
    pull /= torch.from_numpy(left[moved].clip(1))[:, None]
    kept, stays = np.flatnonzero(left > 0), left[moved] > 0
    if not len(kept):
        return Matches.blank(own.vectors)
    vectors = centroids.take(torch.from_numpy(copies.ids[kept])).half().numpy()
    norms = centroids.norms[copies.ids[kept]]
    at = kept.searchsorted(moved[stays])
    shifted = (torch.from_numpy(vectors[at]) - pull[stays]).half()
    vectors[at], norms[at] = shifted.numpy(), shifted.float().square().sum(1).numpy()
    rest = Centroids(vectors, norms, np.bincount(copies.sentence[kept], minlength=len(pairs)))
    return Matches.of(rest, local, own.vectors, own.seen)


def pooled(vectors: Tensor, pieces: Ragged) -> np.ndarray:
    """[S, d] each sentence's mean vector."""
    sums, owner = torch.zeros(len(pieces), vectors.shape[1]), torch.from_numpy(pieces.sentence)
    for rows, block in zip(owner.split(ROWS_PER_BLOCK), vectors.split(ROWS_PER_BLOCK), strict=True):
        sums.index_add_(0, rows, block.float().cpu())
    return sums.numpy() / pieces.lengths.clip(1)[:, None].astype(np.float32)


def kernel(squared_distances: np.ndarray, gamma: float) -> np.ndarray:
    """Equation 11."""
    return np.exp(-gamma * squared_distances.astype(float))


def bandwidth(squared_distances: np.ndarray) -> float:
    """The γ at which the median of these real tokens earns 1/e, as in the paper's setting."""
    seen = squared_distances[np.isfinite(squared_distances)]
    return float(f"{1 / max(np.median(seen), 1e-6):.3g}") if len(seen) else 1.0
