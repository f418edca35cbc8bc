"""From the kept scores to tables: each task's figure, family means, and calibration."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from runs import run_path
from scipy.stats import rankdata
from tasks import Task

RESAMPLES = 1000
CALIBRATED = ("fluency", "likeness", "typicality")


def _figures(task: Task, scores: np.ndarray) -> np.ndarray:
    """[1 + RESAMPLES] AUC, or Spearman's ρ for ratings: of the data, then of each resample.

    Texts are resampled, with their words. The draws depend on the task alone, so methods pair up.
    """
    rng, size = np.random.default_rng([*task.name.encode()]), len(task.texts)
    draws = np.vstack([np.arange(size), rng.integers(size, size=(RESAMPLES, size))])
    if task.family == "ratings":
        ranks = [rankdata(values[draws], axis=1) for values in (scores, task.truth)]
        return np.array([np.corrcoef(pair)[0, 1] for pair in zip(*ranks, strict=True)])
    weights = np.stack([np.bincount(draw, minlength=size) for draw in draws])
    if task.words:
        weights = np.repeat(weights, [len(words) for words in task.words], axis=1)
    order = np.argsort(scores)
    ties = np.unique(scores[order], return_index=True)[1]
    good, bad = (
        np.add.reduceat((weights * side)[:, order], ties, axis=1)
        for side in (task.truth, 1 - task.truth)
    )
    return (good * (bad.cumsum(1) - bad / 2)).sum(1) / (good.sum(1) * bad.sum(1))


def _interval(figures: np.ndarray, prefix: str = "") -> dict[str, float]:
    low, high = np.quantile(figures[1:], [0.025, 0.975])
    return {
        prefix or "value": figures[0],
        f"{prefix}_low".strip("_"): low,
        f"{prefix}_high".strip("_"): high,
    }


def by_task(folder: Path, names: Sequence[str], tasks: Sequence[Task]) -> pd.DataFrame:
    rows = []
    for task in tasks:
        paths = (run_path(folder, name, task) for name in names)
        found = [json.loads(path.read_text()) for path in paths if path.exists()]
        for run in [*found, {"scores": task.given}]:
            for name in (name for name in run["scores"] if not name.endswith(" by word")):
                scores = np.array(run["scores"][f"{name} by word" if task.words else name], float)
                row = {"family": task.family, "language": task.language, "task": task.name}
                row |= {"score": name, "figures": (figures := _figures(task, scores))}
                row |= _interval(figures)
                row |= {key: run.get(key) for key in ("fit_seconds", "score_seconds")}
                if name.split()[0] in CALIBRATED and task.fresh.any():
                    fresh = np.array(run["scores"][name])[task.fresh]
                    row |= {"fresh": len(fresh), "below_0.05": np.mean(fresh < 0.05)}
                rows.append(row)
    return pd.DataFrame(rows)


def by_family(rows: pd.DataFrame) -> pd.DataFrame:
    """Means over tasks, and how far each score is behind ours for that family, paired by text.
    A score that has not been run on every task of the family is left out."""
    found = []
    for (family, language), own in rows.groupby(["family", "language"], sort=False):
        scores = own.groupby("score", sort=False)
        whole = {name: part for name, part in scores if len(part) == own.task.nunique()}
        means = {name: np.mean(list(part.figures), axis=0) for name, part in whole.items()}
        ours = means.get("likeness" if family == "domains" else "fluency")
        for name, part in whole.items():
            row = {"family": family, "language": language, "score": name, "tasks": len(part)}
            row |= _interval(means[name])
            row |= {} if ours is None else _interval(ours - means[name], "behind")
            row |= part[["fit_seconds", "score_seconds"]].mean().to_dict()
            if "fresh" in part and part.fresh.sum():
                shares = part["below_0.05"]
                row |= {"below_0.05": (shares * part.fresh).sum() / part.fresh.sum()}
                row |= {"least_below": shares.min(), "most_below": shares.max()}
            found.append(row)
    return pd.DataFrame(found)
