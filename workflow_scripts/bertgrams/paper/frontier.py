"""Quality against diversity, and each policy's margin over simply lowering the temperature."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import stats

Row = dict[str, Any]
WITH_INTERVALS = ("gpt2_ppl", "rho2", "rho4", "coverage")
OTHERS = ("rho", "rho_after_first_word", "copied", "direct_speech", "length")


def _summary(model: str, temperature: float | None, draws: Sequence[Row]) -> Row:
    row: Row = {
        "model": model,
        "decoding": "sample" if temperature else "",
        "temperature": temperature,
    }
    values = {name: np.array([draw[name] for draw in draws]) for name in WITH_INTERVALS + OTHERS}
    row |= {name: float(own.mean()) for name, own in values.items()}
    runs = len({draw.get("run") for draw in draws})
    for name in WITH_INTERVALS:
        # Draws of one run share its luck, so with several runs their means are the units.
        units = values[name].reshape(runs, -1).mean(1) if runs > 1 else values[name]
        margin = (
            float(stats.t.ppf(0.975, len(units) - 1) * stats.sem(units))
            if len(units) > 1
            else np.nan
        )
        row |= {f"{name}_low": row[name] - margin, f"{name}_high": row[name] + margin}
    return row | {"draws": len(draws), "samples": draws[0]["samples"]}


def against_tempering(row: Row, tempered: Sequence[Row]) -> Row:
    """ML at the temperature that gives the row's ρ2; NaN outside the sweep's range."""
    ranked = sorted(tempered, key=lambda point: point["rho2"])
    rho2, perplexity, coverage = (
        [p[name] for p in ranked] for name in ("rho2", "gpt2_ppl", "coverage")
    )
    log_perplexity, covered = (
        np.interp(row["rho2"], rho2, values, np.nan, np.nan)
        for values in (np.log(perplexity), coverage)
    )
    return {
        "margin_over_ml": float(np.exp(log_perplexity) / row["gpt2_ppl"]),
        "ml_coverage": float(covered),
    }


def frontier(draws: Mapping[str, Sequence[Row]]) -> list[Row]:
    """A row for each model and temperature. Several runs of `anchored` are pooled under that
    name, and also listed one by one."""
    runs = [name for name in draws if name.startswith("anchored")]
    models: dict[str, list[Row]] = {
        "anchored": [draw | {"run": name} for name in runs for draw in draws[name]]
    }
    models |= {name: list(own) for name, own in draws.items() if name not in runs}
    if len(runs) > 1:
        models |= {f"anchored run {n}": list(draws[name]) for n, name in enumerate(runs, 1)}
    rows = [
        _summary(model, temperature, [draw for draw in own if draw["temperature"] == temperature])
        for model, own in models.items()
        for temperature in dict.fromkeys(draw["temperature"] for draw in own)
    ]
    tempered = [row for row in rows if row["model"] == "ml"]
    return [row | against_tempering(row, tempered) for row in rows]
