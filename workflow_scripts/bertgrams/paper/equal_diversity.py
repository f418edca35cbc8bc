"""What the trial found: each model's mean over seeds, and its ratio to BLEU's."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

BASELINE = "n-gram"
MEANS = ["rho2", "rho4", "rho", "direct_speech", "copied", "step", "reached", "temperature"]


def summary(runs: pd.DataFrame) -> list[dict[str, Any]]:
    """Geometric means with 95% intervals: Student's for a perplexity, and Welch's for a ratio."""
    rows = []
    for (target, model), own in runs.groupby(["target", "model"], sort=False):
        logs = np.log(own.gpt2_ppl)
        row = {"model": model, "target": target, "seeds": len(own)}
        found = {"gpt2_ppl": (logs.mean(), *stats.ttest_1samp(logs, 0).confidence_interval())}
        found["ratio"] = 0, np.nan, np.nan
        if model != BASELINE:
            others = np.log(runs.gpt2_ppl[(runs.target == target) & (runs.model == BASELINE)])
            interval = stats.ttest_ind(logs, others, equal_var=False).confidence_interval()
            found["ratio"] = logs.mean() - others.mean(), *interval
        for name, values in found.items():
            row |= dict(
                zip([name, f"{name}_low", f"{name}_high"], np.exp(values).tolist(), strict=True)
            )
        rows.append(row | own[MEANS].astype(float).mean().to_dict())
    return rows
