"""Setting the corpus's own side against a background, which gives `likeness` and `typicality`."""

import numpy as np

from bertgrams.index.likeness import BACKGROUND_PRIOR, WEIGHTS, Likeness, word_ratios
from bertgrams.index.ranks import Ranks, fit_join
from bertgrams.storage import Arrays
from bertgrams.text.ragged import Ragged

SHRINKAGE = 0.3


def _background_words(counts: np.ndarray, general: np.ndarray) -> np.ndarray:
    """[V] what the background adds to each word's general log-frequency, by its size."""
    tokens = counts.sum()
    ratios = word_ratios(counts, general, tokens, 2 * max(int(np.count_nonzero(counts)), 1))
    return (ratios * tokens / (tokens + BACKGROUND_PRIOR)).astype(np.float32)


def _directions(
    own: Arrays, others: np.ndarray
) -> tuple[Arrays, dict[int, tuple[np.ndarray, np.ndarray]]]:
    """Fisher's direction between the two sides' sentences; and for each fold, the corpus's centre
    and the direction without that fold. With no background there is no direction."""
    vectors, others = own["trained_vectors"].astype(np.float32), others.astype(np.float32)
    centre, width = vectors.mean(0), vectors.shape[1]
    arrays = {
        "centre": centre,
        "direction": 0 * centre,
        "precision": np.zeros((width, width), "f4"),
    }
    if not len(others):
        return arrays, dict.fromkeys(own["folds"].tolist(), (centre, 0 * centre))
    vectors -= centre
    scatter, theirs = vectors.T @ vectors, np.cov(others.T, bias=True, dtype=np.float32)

    def fisher(left_out: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rest = max(len(vectors) - len(left_out), 1)
        shift = -left_out.sum(0) / rest
        both = (scatter - left_out.T @ left_out) / rest - np.outer(shift, shift) + theirs
        both[np.diag_indices(width)] += SHRINKAGE * both.trace() / width + 1e-6
        return centre + shift, np.linalg.solve(both, centre + shift - others.mean(0)), both

    _, arrays["direction"], both = fisher(vectors[:0])
    arrays["precision"] = np.linalg.inv(both)
    folds = np.unique(own["folds"]).tolist()
    return arrays, {fold: fisher(vectors[own["trained_folds"] == fold])[:2] for fold in folds}


def contrast(own: Arrays, background: Arrays) -> Arrays:
    """An index's `likeness` part. It needs no encoder."""
    arrays, without = _directions(own, background["vectors"])

    def along(prefix: str) -> np.ndarray:
        found = np.empty(len(own[f"{prefix}folds"]))
        for fold, (centre, direction) in without.items():
            members = own[f"{prefix}folds"] == fold
            found[members] = (own[f"{prefix}vectors"][members] - centre) @ direction
        return found

    arrays["general"], arrays["size"] = (
        own["general"],
        np.append(own["size"], len(own["trained_folds"])),
    )
    arrays["background_words"] = _background_words(background["counts"], own["general"])
    bags = Ragged(own["words"], own["lengths"])
    signals = np.column_stack([own["signals"], along("")])
    signals[:, 0] -= bags.means(arrays["background_words"][bags.ids])
    # Short sentences vary most, and should not set the scale alone.
    spread = ((signals - signals.mean(0)) * bags.lengths[:, None] ** 0.25).std(0)
    arrays["weights"] = WEIGHTS / (spread + 1e-3)
    tokens = Likeness(arrays).unlikeness(own["token_words"], own["token_signals"], along("token_"))
    means = -signals @ arrays["weights"]
    # Where the index was kept to some lengths, the others must not all count as unlike it.
    windowed = np.mean(bags.lengths != bags.lengths.clip(*own["trained_lengths"])) > 0.05
    ranks = Ranks.fit(tokens, means, bags.lengths, own["runs"], like_with_like=bool(windowed))
    return (
        arrays
        | ranks.arrays
        | {
            "join_knots": fit_join(own["fluency"], ranks.of_sentences(means, bags.lengths)),
            "token_join_knots": fit_join(own["token_fluency"], ranks.of_tokens(tokens)),
        }
    )
