"""Try variants of the anchored recipe on a run's ML policy, and add a row for each to a table.

The judge here is DistilGPT-2, so that GPT-2 has no part in choosing the recipe that it reports on.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
import yaml

from bertgrams import Scorer
from bertgrams.evaluation.perplexity import Judge
from bertgrams.fitting.splits import read_pieces
from bertgrams.paper.draws import measure_draws, policy_draws
from bertgrams.policy.files import load_policy
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.reinforce import reinforce
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.settings import load_settings

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results", type=Path)
parser.add_argument("variants", nargs="+", help="changes to `anchored`, such as '{kl_weight: 2}'")
parser.add_argument("-o", "--output", type=Path, default=Path("results/recipes.jsonl"))
args = parser.parse_args()

scorer, judge = Scorer.load(args.results / "index"), Judge("distilbert/distilgpt2")
corpus = read_pieces(args.results / "fit/main/train.parquet")
for variant in args.variants:
    changes, started = yaml.safe_load(variant), time.process_time()
    policy, anchor = (load_policy(args.results / "policies/ml.safetensors")[0] for _ in range(2))
    if changes.get("steps") != 0:  # 0 leaves the ML policy as it is, to be tempered
        recipe = load_settings({"anchored": changes}).anchored
        rewards = Rewards(Recipe.anchored(recipe), scorer.index.bleu, scorer)
        reinforce(Training(policy, recipe.learning_rate, 100, None), rewards, anchor, corpus)
        changes = recipe.model_dump(exclude={"runs"})
    draws = policy_draws(policy, [changes["temperature"]], 1, 600, np.random.default_rng(100))
    (row,) = measure_draws(draws, scorer, judge)
    row = {"variant": variant, "distilgpt2_ppl": row.pop("gpt2_ppl")} | row | {"recipe": changes}
    with args.output.open("a") as file:
        print(json.dumps(row | {"cpu_seconds": round(time.process_time() - started)}), file=file)
