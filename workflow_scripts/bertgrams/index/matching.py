"""The paper's reward (Section 4.1): each token against the nearest BERT-gram of its own word."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bertgrams.encoder.model import Encoder
from bertgrams.index.centroids import Centroids
from bertgrams.text.ragged import Ragged


@dataclass
class Matches:
    """Tokens beside their nearest BERT-grams."""

    rows: Tensor  # [N], -1 for an unseen word
    vectors: Tensor  # [N, d]
    centroids: Centroids

    def residuals(self, part: slice = slice(None)) -> Tensor:
        rows = self.rows[part]
        return self.centroids.residuals(rows, self.vectors[part]).mul_((rows >= 0)[:, None])

    def squared_distances(self) -> np.ndarray:
        """[N] infinite for an unseen word."""
        return self.residuals().square().sum(1).masked_fill(self.rows < 0, torch.inf).cpu().numpy()


def match(encoder: Encoder, centroids: Centroids, pieces: Ragged) -> Matches:
    vectors = encoder.embed(pieces)
    rows = centroids.nearest(pieces.ids, vectors)
    unknown = pieces.ids == encoder.tokenizer.unknown  # stands for any word, so matches none
    if unknown.any():
        rows[torch.from_numpy(unknown).to(rows.device)] = -1
    return Matches(rows, vectors, centroids)


def kernel(squared_distances: np.ndarray, gamma: float) -> np.ndarray:
    """Equation 11."""
    return np.exp(-gamma * squared_distances.astype(float))


def bandwidth(squared_distances: np.ndarray) -> float:
    """The γ at which the median of these real tokens earns 1/e, as in the paper's setting."""
    seen = squared_distances[np.isfinite(squared_distances)]
    return float(f"{1 / max(np.median(seen), 1e-6):.3g}") if len(seen) else 1.0
