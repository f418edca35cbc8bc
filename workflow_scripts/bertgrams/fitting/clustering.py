"""Clustering one bucket of words, in memory that does not grow with the corpus."""

import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from sklearn import config_context
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from bertgrams.fitting.shards import (
    MAX_POINTS,
    assign_buckets,
    read_tokens,
    shard_packing,
    shard_width,
)
from bertgrams.index.centroids import Centroids
from bertgrams.progress import Progress
from bertgrams.storage import Arrays, write_arrays
from bertgrams.text.ragged import run_starts, spans

SEEDING_POINTS = 2048
SEEDING_WIDTH = 96
ITERATIONS = 10


@cache
def _projection(width: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((width, SEEDING_WIDTH), np.float32)


def fit_word(vectors: np.ndarray, k: int, seed: int) -> np.ndarray:
    """[at most k, d] centroids. With k or fewer vectors, each vector is its own centroid."""
    if len(vectors) <= k:
        return vectors
    points = vectors.astype(np.float32)
    if k == 1:
        return points.mean(axis=0, keepdims=True)
    # Seeding is most of k-means' time. It needs only rough distances, so it runs on a random
    # projection of the first points, which are a random sample because the corpus is shuffled.
    rough = points[: max(SEEDING_POINTS, 4 * k)]
    if points.shape[1] > SEEDING_WIDTH:
        rough = rough @ _projection(points.shape[1])
    with config_context(assume_finite=True, skip_parameter_validation=True):
        _, chosen = kmeans_plusplus(rough.astype(np.float64), k, random_state=seed)
        model = KMeans(k, init=points[chosen], max_iter=ITERATIONS, tol=0, copy_x=False)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(points).cluster_centers_  # duplicates are dropped when unused


def _gather(shards: Sequence[Path], bucket: int, wanted: np.ndarray) -> np.ndarray:
    """The first `wanted[w]` vectors of each word w, word after word."""
    points = np.empty((wanted.sum(), shard_width(shards[0])), np.float16)
    ends = np.cumsum(wanted)
    free = ends - wanted
    for tokens in read_tokens(shards, bucket):
        order = np.argsort(tokens.word, kind="stable")
        words, found = np.unique(tokens.word, return_counts=True)
        taken = np.minimum(found, ends[words] - free[words])
        members = order[spans(np.cumsum(found) - found, taken)]
        points[spans(free[words], taken)] = tokens.vectors[members]
        free[words] += taken
    return points


def _fit_words(
    points: np.ndarray, sampled: np.ndarray, k: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    sizes, ends = np.minimum(sampled, k), np.cumsum(sampled)
    vectors, row = np.empty((sizes.sum(), points.shape[1]), np.float16), 0
    progress = Progress("vectors clustered", len(points))
    with threadpool_limits(1):  # the problems are small, and sums then never depend on cores
        for word in np.flatnonzero(sampled).tolist():
            own = points[ends[word] - sampled[word] : ends[word]]
            vectors[row : row + sizes[word]] = fit_word(own, k, (seed * 1_000_003 + word) % 2**32)
            row += sizes[word]
            progress.advance(len(own))
    return vectors, sizes


def _survey(centroids: Centroids, shards: Sequence[Path], bucket: int) -> Arrays:
    """Stream every token: how many fall to each centroid, and which of them is nearest to it."""
    total = len(centroids.vectors)
    found = {name: np.zeros(total, np.int64) for name in ("counts", "sentence", "position")}
    best = np.full(total, np.inf, np.float32)
    for tokens in read_tokens(shards, bucket):
        vectors = torch.tensor(tokens.vectors)
        rows, distances = centroids.search(tokens.word, vectors)
        found["counts"] += np.bincount(rows, minlength=total)
        order = np.lexsort((distances, rows))
        nearest = order[run_starts(rows[order])]
        nearest = nearest[distances[nearest] < best[rows[nearest]]]
        best[rows[nearest]] = distances[nearest]
        found["sentence"][rows[nearest]] = tokens.sentence[nearest]
        found["position"][rows[nearest]] = tokens.position[nearest]
    return found


def cluster_bucket(
    shards: Sequence[Path],
    counts: np.ndarray,
    bucket: int,
    buckets: int,
    k: int,
    seed: int,
    path: Path,
) -> None:
    """Write the centroids of the bucket's words, with their counts and nearest corpus tokens."""
    own = assign_buckets(counts, buckets) == bucket
    sampled = np.where(own, np.minimum(counts, max(MAX_POINTS, k)), 0)
    packing = shard_packing(shards[0])
    centroids = Centroids.of(
        *_fit_words(_gather(shards, bucket, sampled), sampled, k, seed), packing
    )
    arrays = {"vectors": centroids.vectors, "norms": centroids.norms, "word": centroids.words}
    arrays |= _survey(centroids, shards, bucket)
    used = arrays["counts"] > 0  # identical vectors give identical centroids; one takes them all
    kept = {name: array[used] for name, array in arrays.items()}
    write_arrays(path, kept | ({"channels": packing.channels} if packing else {}))
