"""Painting Figures 1 to 3."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import SubFigure

from bertgrams.paper.drawing import BLUE, GREY, ORANGE, RED


def perturbation(figure: SubFigure, table: pd.DataFrame) -> None:
    matrix, axes = (
        table.pivot(index="replaced", columns="measured", values="kernel"),
        figure.subplots(),
    )
    image = axes.pcolormesh(matrix.columns, matrix.index, matrix, cmap="cividis", vmin=0, vmax=1)
    for cell in table.itertuples() if len(matrix) <= 16 else []:
        colour = "white" if cell.kernel < 0.5 else "black"
        axes.text(
            cell.measured,
            cell.replaced,
            f"{cell.kernel:.2f}",
            ha="center",
            va="center",
            size=7,
            c=colour,
        )
    axes.set(xticks=matrix.columns, xlabel="position measured")
    axes.set(yticks=matrix.index, ylabel="position replaced")
    axes.invert_yaxis()
    figure.colorbar(image, label="mean kernel (1 = unmoved)")


def long_range(figure: SubFigure, table: pd.DataFrame) -> None:
    means, effects, tests = figure.subplots(3, sharex=True)
    grams, bleu = (table[table.reward == name] for name in ("bertgram", "bleu"))
    means.plot(grams.position, grams.real, "o-", c=BLUE, label="real")
    means.plot(grams.position, grams.fake, "s--", c=RED, label="fake")
    for rows, colour, mark, name in ((grams, BLUE, "o", "BERT-grams"), (bleu, ORANGE, "^", "BLEU")):
        effects.plot(rows.position, rows.effect, marker=mark, c=colour, label=name)
        effects.fill_between(rows.position, rows.effect_low, rows.effect_high, fc=colour, alpha=0.2)
        for column, line, kind in (("p_holm", "-", "two-sample"), ("paired_p_holm", ":", "paired")):
            evidence = -np.log10(rows[column].clip(lower=1e-20))
            tests.plot(
                rows.position, evidence, ls=line, marker=mark, c=colour, label=f"{name}, {kind}"
            )
    effects.axhline(0, c=GREY, lw=0.6)
    tests.axhline(-np.log10(0.05), c=GREY, lw=0.6, label="p = 0.05")
    means.set_ylabel("mean BERT-gram reward")
    effects.set_ylabel("real − fake (Cohen's d, 95%)")
    tests.set(ylabel="−log10 Holm p, cut at 20", xlabel="position relative to the connective")
    for axes in (means, effects, tests):
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 0.97), ncols=5, fontsize=7.5)


def granularity(figure: SubFigure, table: pd.DataFrame) -> None:
    bars, notes = figure.subplots(2, height_ratios=[1, 1])
    rewards = table.pivot(index="position", columns="k", values="reward")
    tokens = table.groupby("position").token.first().fillna("").str.removeprefix("'")
    rewards.set_axis(tokens).plot.bar(
        ax=bars, colormap="viridis", width=0.8, rot=0, ec=GREY, lw=0.3
    )
    bars.set(xlabel="token", ylabel="reward")
    bars.legend(title="K", ncols=len(rewards.columns), loc="lower right", bbox_to_anchor=(1, 0.95))
    # The longest seen words stand for the content words; the CSV has every token.
    seen = tokens[rewards.max(axis=1) > 0].str.len().nlargest(max(1, 12 // len(rewards.columns)))
    shown = table[table.position.isin(seen.index)].sort_values(["position", "k"])
    shown = shown.rename(columns={"nearest_sentence": "source"})
    lines = [
        f"{row.token:<12} K={row.k:<3} {row.reward:.2f}  {textwrap.shorten(row.source, 92)}"
        for row in shown.itertuples()
    ]
    heading = "token        K   reward  corpus sentence nearest to the token's BERT-gram"
    notes.text(
        -0.05,
        1,
        "\n".join([heading, *lines]),
        va="top",
        family="monospace",
        size=7.5,
        linespacing=1.35,
        in_layout=False,
    )
    notes.set_axis_off()
