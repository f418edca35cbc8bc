"""What 8 bits do to the scores, from the kept runs of `benchmarks/labelled --split test`.

Run that with `--only ours`, once as it is on an x86 processor and once with `--settings
'{precision: fp32}'`, and give the two folders that it made. Each index is then scored in both
precisions, as on another processor. Prints CSV.
"""

import argparse
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for `corruptions`

import numpy as np
import ours
import pandas as pd
import runs
import torch
from embedding_cache import EmbeddingCache
from summary import by_task
from tasks import read_tasks

from bertgrams import Scorer
from bertgrams.encoder.model import Encoder
from bertgrams.storage import read_json

parser = argparse.ArgumentParser(description=__doc__)
for name in ("data", "int8", "fp32"):
    parser.add_argument(name, type=Path)
args = parser.parse_args()
torch.set_num_threads(1)
folder, fitted = args.fp32.parent, {"int8": args.int8.name, "fp32": args.fp32.name}
EmbeddingCache(folder / "vectors").attach(Encoder)
every = read_tasks(args.data, "test", ["domains", "errors", "ratings", "corruptions"])
tasks, rows = [task for task in every if task.language == "en"], []

for fit, scoring in ("fp32", "fp32"), ("int8", "int8"), ("int8", "fp32"), ("fp32", "int8"):
    name = fitted[fit] if fit == scoring else f"{fitted[fit]} in {scoring}"
    for first in tasks:
        if (index := runs.run_path(folder, fitted[fit], first).with_suffix(".index")).exists():

            def method(*_: object, index: Path = index, scoring: str = scoring) -> object:
                return ours.scoring(Scorer.load(index, precision=scoring), "")

            runs.run(folder, name, method, [task for task in tasks if task.fit == first.fit])
    table = by_task(folder, [name], tasks)
    table = table[table.score == np.where(table.family == "domains", "likeness", "fluency")]
    exact, found = (
        np.concatenate(
            [read_json(runs.run_path(folder, own, t))["scores"]["typicality"] for t in tasks]
        )
        for own in (fitted["fp32"], name)
    )
    fresh = np.concatenate([task.fresh for task in tasks])
    row = {"fitted_in": fit, "scored_in": scoring, **table.groupby("family").value.mean()}
    rows.append(
        row
        | {
            "typicality_moves": np.abs(found - exact).mean(),
            "below_0.05": np.mean(found[fresh] < 0.05),
        }
    )
pd.DataFrame(rows).round(4).to_csv(sys.stdout, index=False)
