"""BERT-grams, and the search for each token's nearest among those of its own word."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from bertgrams.index.packing import Packing
from bertgrams.storage import Arrays
from bertgrams.text.ragged import run_starts, spans

# Centroid values gathered at once: on a CPU, few enough to stay in the cache.
VALUES_PER_STEP = {"cpu": 1 << 19, "cuda": 1 << 27}
MAX_TILE_HEIGHT = 64
ROWS_PER_BLOCK = 2048


def _round_up(counts: np.ndarray, base: float) -> np.ndarray:
    return np.ceil(base ** np.ceil(np.log(counts) / np.log(base) - 1e-9)).astype(np.int64)


@dataclass
class Centroids:
    """C centroids, in order of their word's id."""

    vectors: np.ndarray  # [C, d] float16, or the rows of `packing`
    norms: np.ndarray  # [C] squared lengths
    sizes: np.ndarray  # [V] how many centroids each word has; 0 for an unseen word
    packing: Packing | None = None

    @classmethod
    def of(
        cls, vectors: np.ndarray, sizes: np.ndarray, packing: Packing | None = None
    ) -> Centroids:
        stored = vectors.astype(np.float16, copy=False)
        if packing:
            stored = np.concatenate(
                [*map(packing.pack, torch.from_numpy(stored).split(ROWS_PER_BLOCK))]
            )
        self = cls(stored, np.empty(len(stored), np.float32), sizes, packing)
        for rows in torch.arange(len(stored)).split(ROWS_PER_BLOCK):
            self.norms[rows.numpy()] = self.take(rows).square_().sum(1).numpy()
        return self

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Centroids:
        packing = Packing(arrays["channels"]) if "channels" in arrays else None
        return cls(arrays["vectors"], arrays["norms"], arrays["sizes"], packing)

    def to_arrays(self) -> Arrays:
        arrays = {"vectors": self.vectors, "norms": self.norms, "sizes": self.sizes}
        return arrays | ({"channels": self.packing.channels} if self.packing else {})

    def __post_init__(self) -> None:
        self._on_device: dict[torch.device, tuple[Tensor, Tensor]] = {}

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes

    @cached_property
    def words(self) -> np.ndarray:
        """[C] the word that each centroid belongs to."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def word_totals(self, values: np.ndarray) -> np.ndarray:
        """[V] sums of per-centroid values over each word."""
        return np.bincount(self.words, values, len(self.sizes))

    def _tensors(self, device: torch.device) -> tuple[Tensor, Tensor]:
        if device not in self._on_device:
            vectors, norms = (torch.from_numpy(a).to(device) for a in (self.vectors, self.norms))
            self._on_device[device] = vectors, norms
        return self._on_device[device]

    def take(self, rows: Tensor) -> Tensor:
        """[n, d] float32"""
        stored = self._tensors(rows.device)[0].index_select(0, rows)
        return self.packing.unpack(stored) if self.packing else stored.float()

    def nearest(self, words: np.ndarray, vectors: Tensor) -> Tensor:
        """[N] the row of each token's nearest centroid, or -1 for an unseen word.

        Tokens of one word form tiles that share a matrix of centroids. Tiles are padded to a few
        shapes and multiplied in batches, so the work has no loop over words or tokens.
        """
        device, width = vectors.device, vectors.shape[1]
        _, norms = self._tensors(device)
        sizes = self.sizes[words]
        rows = torch.from_numpy(np.where(sizes > 0, self.starts[words], -1)).to(device)
        tokens = np.flatnonzero(sizes > 1)
        if len(tokens) == 0:
            return rows
        tokens = tokens[np.argsort(words[tokens], kind="stable")]
        word_starts = run_starts(words[tokens])
        occurrences = np.diff(word_starts, append=len(tokens))
        first = np.flatnonzero(spans(0 * occurrences, occurrences) % MAX_TILE_HEIGHT == 0)
        heights, word = np.diff(first, append=len(tokens)), words[tokens[first]]
        shapes = _round_up(heights, 4) << 32 | _round_up(self.sizes[word], 2)
        if len(tokens) < 32:  # a sentence alone: one padded product beats several exact ones
            shapes[:] = 0
        for shape in np.unique(shapes):
            tiles = np.flatnonzero(shapes == shape)
            height, size = heights[tiles, None], self.sizes[word[tiles], None]
            # Padding repeats a tile's last token and last centroid, which changes no minimum.
            members = tokens[first[tiles, None] + np.minimum(np.arange(height.max()), height - 1)]
            choices = self.starts[word[tiles], None] + np.minimum(np.arange(size.max()), size - 1)
            step = max(1, VALUES_PER_STEP.get(device.type, 1 << 22) // (choices.shape[1] * width))
            for member, choice in zip(
                torch.from_numpy(members).to(device).split(step),  # [tiles, height]
                torch.from_numpy(choices).to(device).split(step),  # [tiles, k]
                strict=True,
            ):
                x = vectors.index_select(0, member.flatten()).float().view(len(member), -1, width)
                c = self.take(choice.flatten()).view(len(choice), -1, width)
                gaps = torch.baddbmm(norms[choice][:, None], x, c.mT, alpha=-2)  # ‖c‖² - 2 x·c
                rows[member] = choice.gather(1, gaps.argmin(2))
        return rows

    def residuals(self, rows: Tensor, vectors: Tensor) -> Tensor:
        """[N, d] φ - c in float32. Meaningless where the row is -1."""
        return vectors.float() - self.take(rows.clamp(min=0))

    def search(self, words: np.ndarray, vectors: Tensor) -> tuple[np.ndarray, np.ndarray]:
        """Each token's nearest row and squared distance; -1 and infinity for an unseen word."""
        rows = self.nearest(words, vectors)
        blocks = zip(rows.split(ROWS_PER_BLOCK), vectors.split(ROWS_PER_BLOCK), strict=True)
        distances = torch.cat([self.residuals(*block).square_().sum(1) for block in blocks])
        return rows.cpu().numpy(), distances.masked_fill_(rows < 0, torch.inf).cpu().numpy()
