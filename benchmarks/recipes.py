"""Try variants of the anchored recipe on a run's ML policy, and add a row for each seed to a table.

The margin is tempered ML's perplexity at the same ρ2, over the variant's. The judge here is
DistilGPT-2, so that GPT-2 has no part in choosing the recipe that it reports on.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from bertgrams import Scorer
from bertgrams.evaluation.diversity import distinct_ngrams
from bertgrams.evaluation.perplexity import Judge
from bertgrams.fitting.splits import read_pieces
from bertgrams.paper.trial import at_diversity
from bertgrams.policy.decoding import sample
from bertgrams.policy.files import load_policy
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.reinforce import reinforce
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.settings import load_settings
from bertgrams.tables import write_csv

DRAWS, SAMPLES = 3, 600
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("results", type=Path)
parser.add_argument("variants", nargs="+", help="changes to `anchored`, such as '{kl_weight: 2}'")
parser.add_argument("--seeds", nargs="+", type=int, default=[100, 101, 102])
parser.add_argument("-o", "--output", type=Path, default=Path("results/recipes.csv"))
args = parser.parse_args()

scorer, judge = Scorer.load(args.results / "index"), Judge("distilbert/distilgpt2")
corpus = read_pieces(args.results / "fit/main/train.parquet")
rows = pd.read_csv(args.output).to_dict("records") if args.output.exists() else []
for variant, seed in product(args.variants, args.seeds):
    if any((row["variant"], row["seed"]) == (variant, seed) for row in rows):
        continue
    policy, anchor = (load_policy(args.results / "policies/ml.safetensors")[0] for _ in range(2))
    recipe = Recipe.anchored(load_settings({"anchored": yaml.safe_load(variant)}).anchored)
    training = Training(policy, recipe.learning_rate, seed, None)
    reinforce(training, Rewards(recipe, scorer=scorer), anchor, corpus)
    draws = []
    for draw in range(DRAWS * seed, DRAWS * (seed + 1)):
        samples = sample(policy, SAMPLES, np.random.default_rng(draw), recipe.temperature)
        _, tempered = at_diversity(anchor, rho2 := distinct_ngrams(samples, 2), SAMPLES, draw)
        judged = (judge.perplexity(scorer.tokenizer.decode(own)) for own in (samples, tempered))
        draws.append([rho2, *judged])
    rho2, own, rival = np.mean(draws, axis=0).tolist()
    row = {"variant": variant, "seed": seed, "rho2": rho2, "distilgpt2_ppl": own}
    rows.append(row | {"tempered_ppl": rival, "margin": rival / own})
    write_csv(args.output, rows)
    print(rows[-1], flush=True)
