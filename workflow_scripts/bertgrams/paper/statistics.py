"""Tests and effect sizes from streamed sums, one for each column."""

import numpy as np
from scipy import stats


class Moments:
    """The count, sum and sum of squares of each column, ignoring NaN."""

    def __init__(self, columns: int) -> None:
        self.count, self.sum, self.squares = np.zeros((3, columns))

    def add(self, values: np.ndarray) -> None:
        self.count += np.isfinite(values).sum(0)
        self.sum += np.nansum(values, 0)
        self.squares += np.nansum(values**2, 0)

    @property
    def mean(self) -> np.ndarray:
        return self.sum / np.where(self.count > 0, self.count, np.nan)

    @property
    def deviation(self) -> np.ndarray:
        spread = np.maximum(self.squares - self.sum * self.mean, 0)
        return np.sqrt(spread / np.where(self.count > 1, self.count - 1, np.nan))


@np.errstate(divide="ignore", invalid="ignore")
def compare(a: Moments, b: Moments, differences: Moments) -> dict[str, np.ndarray]:
    """Student's two-sample test, Cohen's d with its 95% interval, and the paired test."""
    t, p = stats.ttest_ind_from_stats(a.mean, a.deviation, a.count, b.mean, b.deviation, b.count)
    inverse = 1 / a.count + 1 / b.count
    effect = t * np.sqrt(inverse)
    margin = stats.norm.ppf(0.975) * np.sqrt(inverse + effect**2 / (2 * (a.count + b.count)))
    paired = differences.mean / differences.deviation * np.sqrt(differences.count)
    return {
        "difference": a.mean - b.mean,
        "t": t,
        "p": p,
        "effect": effect,
        "effect_low": effect - margin,
        "effect_high": effect + margin,
        "paired_p": 2 * stats.t.sf(np.abs(paired), differences.count - 1),
    }


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's correction. NaN marks a test that could not be made, and stays."""
    order = np.argsort(p)[: np.isfinite(p).sum()]
    corrected = np.full(len(p), np.nan)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return corrected
