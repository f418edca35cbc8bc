"""The one way that benchmarks launch a fit."""

from collections.abc import Sequence
from pathlib import Path

from bertgrams.settings import Settings
from bertgrams.workflow.launch import build


def run_workflow(folder: Path, settings: Settings, others: Sequence[str] = ()) -> Path:
    """Build the index, and any other targets, in `folder`. Returns its `results`."""
    if not build(folder, settings, ["results/index", *others]):
        raise SystemExit(f"the workflow failed in {folder}")
    return folder / "results"
