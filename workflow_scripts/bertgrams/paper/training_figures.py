"""Painting Figures 4 to 6, the frontier, and the trial at equal diversity."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import SubFigure
from matplotlib.ticker import LogLocator, NullFormatter

from bertgrams.paper.drawing import BLUE, GREEN, GREY, ORANGE, RED
from bertgrams.paper.equal_diversity import summary

LOOKS = {"ours": (BLUE, "o"), "n-gram": (ORANGE, "^"), "ml": (GREY, "s"), "anchored": (GREEN, "D")}
PERPLEXITY = "perplexity under the judge"


def _logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    axes.yaxis.set_major_formatter("{x:,.0f}")


def _curves(figure: SubFigure, table: pd.DataFrame, labels: Mapping[str, str]) -> list[Axes]:
    panels = list(figure.subplots(1, len(labels), squeeze=False)[0])
    before, data = table[table.model == "pretrained"], table[table.model == "data"].iloc[0]
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        axes.plot(before.step, before[column], "s-", c=GREY, label="pretraining")
        for model in ("ours", "n-gram"):
            rows = pd.concat([before.tail(1), table[table.model == model]])
            axes.plot(
                rows.step, rows[column], c=LOOKS[model][0], marker=LOOKS[model][1], label=model
            )
        axes.axvline(before.step.max(), c="black", ls=":", lw=1, label="end of pretraining")
        axes.axhline(data[column], c=RED, ls="--", lw=1, label="data")
        axes.set(xlabel="step", ylabel=label, xlim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return panels


def rewards(figure: SubFigure, table: pd.DataFrame) -> None:
    _curves(
        figure,
        table,
        {
            "entropy": "entropy (nats a token)",
            "bertgram": "BERT-gram reward",
            "bleu": "BLEU reward",
        },
    )


def perplexity(figure: SubFigure, table: pd.DataFrame) -> None:
    _logarithmic(_curves(figure, table, {"gpt2_ppl": PERPLEXITY})[0])


def diversity(figure: SubFigure, table: pd.DataFrame) -> None:
    labels = {
        "rho": "ρ: distinct samples",
        "rho2": "ρ2: distinct bigrams",
        "rho4": "ρ4: distinct 4-grams",
    }
    for axes in _curves(figure, table, labels):
        axes.set_ylim(0, 1.03)


def frontier(figure: SubFigure, table: pd.DataFrame) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    labels = {"rho2": "ρ2: distinct bigrams", "coverage": "coverage of the corpus's BERT-grams"}
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        for model, (colour, mark) in (LOOKS | {"data": (RED, "*")}).items():
            rows = table[table.model == model]
            x, y = (
                (rows[[f"{c}_low", f"{c}_high"]].T - rows[c]).abs() for c in (column, "gpt2_ppl")
            )
            size = 11 if model == "data" else 4
            axes.errorbar(
                rows[column], rows.gpt2_ppl, y, x, c=colour, marker=mark, ms=size, label=model
            )
            if model not in ("ml", "anchored"):  # a collapsed policy's points lie on one another
                continue
            for row in rows.itertuples():
                place, shift = (
                    (getattr(row, column), row.gpt2_ppl),
                    (-19, 3) if model == "ml" else (4, -8),
                )
                axes.annotate(
                    f"{row.temperature:g}",
                    place,
                    shift,
                    textcoords="offset points",
                    size=7,
                    c=colour,
                )
        axes.set_xlabel(label)
        _logarithmic(axes)
    panels[0].set_ylabel(PERPLEXITY)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)


def equal_diversity(figure: SubFigure, table: pd.DataFrame) -> None:
    means, looks = pd.DataFrame(summary(table)), LOOKS | {"guarded": LOOKS["anchored"]}
    panels = figure.subplots(1, means.target.nunique(), sharey=True, squeeze=False)[0]
    for axes, (target, rows) in zip(panels, means.groupby("target"), strict=True):
        for place, row in enumerate(rows.itertuples()):
            colour, mark = looks[row.model]
            seeds = table.gpt2_ppl[(table.target == target) & (table.model == row.model)]
            axes.plot([place - 0.12] * len(seeds), seeds, mark, c=colour, mfc="none")
            axes.vlines(place, row.gpt2_ppl_low, row.gpt2_ppl_high, colour)
            axes.plot(place, row.gpt2_ppl, "_", c=colour, ms=10)
            axes.text(place + 0.12, row.gpt2_ppl, f"{row.gpt2_ppl:.0f}", va="center")
        axes.set_xticks(range(len(rows)), rows.model)
        axes.set(title=f"ρ2 = {target:g}", xlim=(-0.5, len(rows) - 0.5))
        _logarithmic(axes)
    panels[0].set_ylabel(PERPLEXITY)
