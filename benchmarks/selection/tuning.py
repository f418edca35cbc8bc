"""DistilGPT-2 tuned on each method's choice, at equal tokens: its perplexity on the target's text.

Run `benchmarks/selection --split test` first, with the same FOLDER. The held-out text is the
target's `dev` rows, which no test pool has.
"""

import argparse
import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for `labelled`

import numpy as np
import torch
from labelled.rivals import causal_model, log_probabilities, tuned_copy
from methods import RIVALS
from pools import choice_path, read_labelled, read_pools

from bertgrams.tables import write_csv

HELD_OUT = 250

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("folder", type=Path)
parser.add_argument("--targets", nargs="+", default=["ted", "reviews"])
args = parser.parse_args()
torch.set_num_threads(1)
(tokenizer, untuned), labelled, rows = causal_model(), read_labelled(args.data), []

for pool in read_pools(args.data, "test"):
    if (pool.share, pool.draw) != (0.02, 0) or pool.target not in args.targets:
        continue
    held = labelled.text[(labelled.label == pool.target) & (labelled.split == "dev")]
    held = list(held[~held.isin(pool.rows.text)].sample(HELD_OUT, random_state=0))
    choices = {"random": list(pool.rows.text[: pool.wanted])}
    for method in ["ours", *RIVALS]:
        places = json.loads(choice_path(args.folder, "test", method, pool).read_text())
        choices[method] = list(pool.rows.text[places])
    ends = {name: np.cumsum([*map(len, tokenizer(own).input_ids)]) for name, own in choices.items()}
    tokens = min(own[-1] for own in ends.values())
    for method, texts in ({"untuned": []} | choices).items():
        texts = texts and texts[: ends[method].searchsorted(tokens, "right")]
        found = log_probabilities(tokenizer, tuned_copy(texts) if texts else untuned, held)
        perplexity = np.exp(-np.concatenate([own.tokens[:, 2] for own in found]).mean())
        about = {"target": pool.target, "method": method, "tokens": int(tokens) * bool(texts)}
        rows.append(about | {"perplexity": float(perplexity)})
        print(rows[-1], flush=True)
        write_csv(args.folder / "selection_tuning.csv", rows)
