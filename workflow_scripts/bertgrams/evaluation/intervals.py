"""95% intervals for measures of a set of samples."""

from collections.abc import Callable

import numpy as np

RESAMPLES = 1000
SUBSAMPLES = 100
Estimate = tuple[float, float, float]  # the value, and its interval


def bootstrap(
    columns: np.ndarray, of_sums: Callable[[np.ndarray], np.ndarray], rng: np.random.Generator
) -> Estimate:
    """For a function of sums over the samples. `columns` is [C, S]; the function takes [C, R]."""
    size = columns.shape[1]
    sums = [
        columns @ np.bincount(rng.integers(size, size=size), minlength=size)
        for _ in range(RESAMPLES)
    ]
    value, *others = of_sums(np.stack([columns.sum(1), *sums], axis=1))
    low, high = np.quantile(others, [0.025, 0.975])
    return float(value), float(low), float(high)


def subsample(
    size: int, of_rows: Callable[[np.ndarray], float], rng: np.random.Generator
) -> Estimate:
    """For a diversity measure, from 0 to 1, which the bootstrap's duplicates would distort.

    Halves drawn without replacement vary about their own mean as much as the whole sample does
    about its expectation. Their mean itself is of no use: diversity falls with size.
    """
    value = of_rows(np.arange(size))
    halves = np.array([of_rows(rng.permutation(size)[: size // 2]) for _ in range(SUBSAMPLES)])
    margin = 1.96 * float(halves.std(ddof=1))
    return value, max(value - margin, 0.0), min(value + margin, 1.0)
