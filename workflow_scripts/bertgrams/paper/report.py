"""One self-contained page with a run's tables, figures, samples, settings and timings."""

import base64
import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bertgrams.pages import write_page

SAMPLES_SHOWN = 12


def _rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def write_report(
    path: Path,
    tables: Mapping[str, Path],
    figures: Sequence[tuple[Path, Path]],
    samples: Sequence[Path],
    facts: Mapping[str, Any],
) -> None:
    """`figures` are pairs of a PNG and its caption."""
    write_page(
        path,
        Path(__file__).with_suffix(".html"),
        tables={name: _rows(table) for name, table in tables.items()},
        figures=[
            (base64.b64encode(png.read_bytes()).decode(), text.read_text("utf-8"))
            for png, text in figures
        ],
        samples={
            file.stem: file.read_text("utf-8").splitlines()[:SAMPLES_SHOWN] for file in samples
        },
        **facts,
    )
