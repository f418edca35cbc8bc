"""Sweep the paper's recipe over β and the learning rate, from a run's pretrained policy.

Quality is BLEU against the calibration split, which no training signal has seen. Neither the
test split nor the judge takes part.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

from bertgrams import Scorer
from bertgrams.evaluation.diversity import distinctness
from bertgrams.fitting.splits import read_pieces
from bertgrams.index.bleu import BleuTable
from bertgrams.policy.decoding import sample
from bertgrams.policy.files import load_policy
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.reinforce import reinforce
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.settings import load_settings
from bertgrams.tables import write_csv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results", type=Path)
parser.add_argument("-o", "--output", type=Path, default=Path("results/sweep.csv"))
parser.add_argument("--betas", type=float, nargs="+", default=[0.0065, 0.02, 0.05])
parser.add_argument("--rates", type=float, nargs="+", default=[3e-5, 6e-5, 2e-4])
args = parser.parse_args()

scorer = Scorer.load(args.results / "index")
held_out = BleuTable.fit(read_pieces(args.results / "fit/main/calibration.parquet"))
rows = []


def trial(arm: str, beta: float, rate: float) -> dict:
    changes = {"beta": beta, "learning_rate": rate, "snapshots": 1}
    settings = load_settings({"rl": changes}).rl
    recipe = Recipe.paper(settings, settings.bertgram_weight if arm == "ours" else 0)
    policy, _ = load_policy(args.results / "policies/pretrained.safetensors")
    reinforce(Training(policy, rate, 1, None), Rewards(recipe, scorer.index.bleu, scorer))
    samples = sample(policy, 600, np.random.default_rng(1))
    row = {"arm": arm, "beta": beta, "learning_rate": rate}
    row |= {"calibration_bleu": held_out.score(samples).mean()} | distinctness(samples)
    print(row, flush=True)
    rows.append(row)
    write_csv(args.output, rows)
    return row


# The cheap arm covers the grid. The choice is its best point that keeps twice the paper's ρ2.
grid = [trial("n-gram", *point) for point in itertools.product(args.betas, args.rates)]
best = max(grid, key=lambda row: (row["rho2"] >= 0.24, row["calibration_bleu"]))
trial("ours", best["beta"], best["learning_rate"])
