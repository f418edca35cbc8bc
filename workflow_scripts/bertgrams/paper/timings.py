"""Each stage's time and peak memory, from the workflow's benchmark files."""

from pathlib import Path
from typing import Any

import pandas as pd


def stage_timings(folder: Path) -> list[dict[str, Any]]:
    """A row for each rule, in the order that they finished, from each job's latest run."""
    files = sorted(folder.glob("*.tsv"), key=lambda file: file.stat().st_mtime)
    jobs = pd.concat(
        pd.read_csv(file, sep="\t", na_values="-").assign(stage=file.name.split(".")[0])
        for file in files
    )
    stages = jobs.groupby("stage", sort=False)
    totals = stages.agg(jobs=("s", "size"), seconds=("s", "sum"), peak_mb=("max_rss", "max"))
    return totals.round(1).reset_index().to_dict("records")
