"""One word's k-means problem (Section 4.1)."""

import warnings
from functools import cache

import numpy as np
from sklearn import config_context
from sklearn.cluster import KMeans, kmeans_plusplus
from sklearn.exceptions import ConvergenceWarning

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
