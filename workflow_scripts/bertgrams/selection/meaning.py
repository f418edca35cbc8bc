"""Kernel ridge regression on sentences' mean vectors, corpus against pool."""

import numpy as np
from scipy import linalg

from bertgrams.selection.excerpts import FOLDS
from bertgrams.storage import Arrays

MAX_CORPUS_SENTENCES = 2500
SHARPNESS, RIDGE = 2.0, 0.3


def _directions(vectors: np.ndarray, channels: np.ndarray) -> np.ndarray:
    standard = (vectors.astype(np.float32) - channels[0]) / channels[1]
    return standard / np.linalg.norm(standard, axis=1, keepdims=True).clip(1e-6)


def _kernel(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    cosines = some @ others.T
    cosines -= 1
    cosines *= SHARPNESS
    return np.exp(cosines, out=cosines)


def learn_meaning(corpus: np.ndarray, sample: np.ndarray, folds: np.ndarray) -> Arrays:
    """From the vectors of both sides, and the fold of each of the sample's."""
    corpus = corpus[:: -(-len(corpus) // MAX_CORPUS_SENTENCES)]
    channels = np.stack([sample.mean(0), sample.std(0) + 1e-6])
    points = _directions(np.concatenate([corpus, sample]), channels)
    folds = np.append(np.full(len(corpus), -1), folds)
    kernel, weights = _kernel(points, points), np.zeros((len(points), FOLDS), np.float32)
    kernel[np.diag_indices(len(points))] += RIDGE
    for fold in range(FOLDS):
        own = np.flatnonzero(folds != fold)
        factor = linalg.cho_factor(kernel[np.ix_(own, own)].T, overwrite_a=True, check_finite=False)
        weights[own, fold] = linalg.cho_solve(factor, np.where(folds[own] < 0, 1, -1).astype("f4"))
    return {"channels": channels, "points": points, "point_weights": weights}


def meaning_scores(arrays: Arrays, vectors: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """[S] about 1 for the corpus's sentences, and -1 for the pool's others."""
    kernel = _kernel(_directions(vectors, arrays["channels"]), arrays["points"])
    return (kernel @ arrays["point_weights"])[np.arange(len(vectors)), folds]
