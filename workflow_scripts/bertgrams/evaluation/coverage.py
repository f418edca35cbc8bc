"""How closely a set of samples uses BERT-grams in the corpus's proportions."""

import numpy as np

from bertgrams.index.parts import Index

MIN_CELL_SHARE = 1 / 2500  # about two uses in 600 short sentences


class Coverage:
    """The overlap, from 0 to 1, of the samples' histogram of BERT-grams with the corpus's.

    Most BERT-grams are too rare to be expected in a sample. Those are pooled by word, and rare
    words by frequency band. Within a pool each BERT-gram counts only as often as chance allows,
    so that repeating one cannot stand in for the rest.
    """

    def __init__(self, index: Index) -> None:
        centroids, total = index.centroids, len(index.counts)
        self.shares = index.counts / index.counts.sum()
        word_counts = centroids.word_totals(index.counts)[centroids.words]
        by_band = total + len(centroids.sizes) + np.log2(word_counts).astype(int)
        common_word = word_counts >= MIN_CELL_SHARE * index.counts.sum()
        pooled = np.where(common_word, total + centroids.words, by_band)
        cells = np.where(self.shares >= MIN_CELL_SHARE, np.arange(total), pooled)
        self.cells = np.unique(cells, return_inverse=True)[1]
        self.expected = np.bincount(self.cells, self.shares)

    def __call__(self, bertgrams: np.ndarray) -> float:
        """`bertgrams` has each token's nearest centroid; unseen words (-1) match nothing."""
        used, counts = np.unique(bertgrams[bertgrams >= 0], return_counts=True)
        mean = self.shares[used] * len(bertgrams)
        credited = np.minimum(counts, mean + 3 * np.sqrt(mean) + 1)
        found = np.bincount(self.cells[used], credited, len(self.expected)) / max(len(bertgrams), 1)
        return float(np.minimum(found, self.expected).sum())
