"""The cheap judge: logistic regression on hashed words and word pairs, corpus against pool."""

import numpy as np
from scipy import sparse
lazy from sklearn.linear_model import LogisticRegression

from bertgrams.selection.excerpts import FOLDS, Excerpts
from bertgrams.selection.words import hashed_words
from bertgrams.storage import Arrays
from bertgrams.text.ragged import Ragged

FEATURES = 2**20
REGULARISATION = 1 / 3


def _presence(words: Ragged) -> sparse.csr_array:
    """[S, FEATURES] 1 where a sentence has that word or pair."""
    before = np.where(words.position > 0, np.roll(words.ids, 1), 1)
    columns = np.stack([words.ids, (before * 1_000_003 >> 7) + words.ids], 1).ravel() % FEATURES
    bounds = 2 * np.append(words.starts, len(words.ids))
    arrays = np.ones(len(columns), np.float32), columns.astype(np.int32), bounds.astype(np.int32)
    matrix = sparse.csr_array(arrays, (len(words), FEATURES))
    matrix.sum_duplicates()
    matrix.data[:] = 1
    return matrix


def _weighted(presence: sparse.csr_array, rarity: np.ndarray) -> sparse.csr_array:
    """TF-IDF rows of length 1. Changes its argument."""
    rows, values = Ragged(presence.indices, np.diff(presence.indptr)), rarity[presence.indices]
    presence.data = (values / np.sqrt(rows.sums(values**2))[rows.sentence]).astype(np.float32)
    return presence


def learn_words(corpus: list[str], sample: Excerpts) -> Arrays:
    presence = _presence(Ragged.joined([hashed_words(corpus)[0], sample.words]))
    uses = np.bincount(presence.indices, minlength=FEATURES)
    rarity = (1 + np.log((1 + presence.shape[0]) / (1 + uses))).astype(np.float32)
    used = np.flatnonzero(uses)  # the solver's time grows with the columns, and most are empty
    features = _weighted(presence, rarity)[:, used]
    folds = np.append(np.full(len(corpus), -1), sample.folds)
    weights, biases = np.zeros((FEATURES, FOLDS), np.float32), np.empty(FOLDS)
    for fold in range(FOLDS):
        model = LogisticRegression(
            alpha=REGULARISATION, solver="newton-cg", class_weight="balanced"
        )
        model.fit(features[folds != fold], folds[folds != fold] < 0)
        weights[used, fold], biases[fold] = model.coef_[0], model.intercept_[0]
    return {"rarity": rarity, "word_weights": weights, "word_biases": biases}


def word_scores(arrays: Arrays, excerpts: Excerpts) -> np.ndarray:
    """[S] the log-odds that each sentence is the corpus's."""
    features = _weighted(_presence(excerpts.words), arrays["rarity"])
    found = features @ arrays["word_weights"] + arrays["word_biases"]
    return found[np.arange(len(found)), excerpts.folds]
