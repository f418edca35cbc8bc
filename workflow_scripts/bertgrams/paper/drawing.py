"""What all figures share: the style, the caption, and the two files."""

import textwrap
import warnings
from collections.abc import Callable
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure, SubFigure

from bertgrams.storage import atomic

# Okabe and Ito's palette, which the commoner kinds of colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#555555"
WIDTH = 8.0  # inches
STYLE = {
    "text.parse_math": False,  # a `$` in a user's sentence is text
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
}
Painter = Callable[[SubFigure, pd.DataFrame], None]


def draw(paint: Painter, height: float, table: Path, caption: str, *files: Path) -> None:
    lines = textwrap.wrap(caption, 132)
    heights = [height, 0.15 * len(lines) + 0.1]
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")  # a script that the bundled font lacks
        figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
        body, foot = figure.subfigures(2, height_ratios=heights, squeeze=False)[:, 0]
        words = {"token": str, "nearest_sentence": str}
        paint(body, pd.read_csv(table, keep_default_na=False, na_values="", dtype=words))
        foot.text(0.01, 0.92, "\n".join(lines), va="top", fontsize=8)
        for path in files:
            with atomic(path) as partial:
                undated = {"CreationDate": None} if path.suffix == ".pdf" else {}
                figure.savefig(partial, format=path.suffix[1:], dpi=150, metadata=undated)
