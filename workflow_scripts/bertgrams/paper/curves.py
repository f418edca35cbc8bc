"""Figures 4 to 6: any measure of the samples that were kept along the way."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from bertgrams.fitting.splits import read_pieces
from bertgrams.policy.files import load_tensors
from bertgrams.policy.training import SNAPSHOT_SAMPLES
from bertgrams.text.ragged import Ragged


def curves(
    policies: Sequence[Path], test: Path, measure: Callable[[Ragged], dict[str, float]]
) -> list[dict[str, Any]]:
    """The first policy is the pretrained one; the others' steps count on from its last."""
    rows, start, data = [], 0, read_pieces(test, stop=SNAPSHOT_SAMPLES)
    for path in policies:
        facts = load_tensors(path)[1]
        rows += [
            {"model": path.stem, "step": start + kept["step"], "entropy": kept["entropy"]}
            | measure(Ragged.of(kept["samples"][: len(data)]))
            for kept in facts["snapshots"]
        ]
        start = start or facts["step"]
    return [*rows, {"model": "data"} | measure(data)]
