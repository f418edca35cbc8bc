"""`select` and its rivals on labelled pools: the share of wrong rows among those chosen.

Each method chooses as many rows as the pool has of the target. Choices are kept in FOLDER, so the
same command carries on after a stop. It writes SPLIT_selection.csv there.
"""

import argparse
import json
import sys
from functools import lru_cache
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for `labelled`

import numpy as np
import pandas as pd
import torch
from labelled.embedding_cache import EmbeddingCache
from methods import RIVALS
from pools import DRAWS, Pool, choice_path, read_pools

import bertgrams
from bertgrams.encoder.model import Encoder

parser = argparse.ArgumentParser("benchmarks/selection", description=__doc__)
parser.add_argument("data", type=Path, help="holds labelled/*.parquet")
parser.add_argument("folder", type=Path)
parser.add_argument("--split", choices=["dev", "test"], default="dev")
parser.add_argument("--only", nargs="*", choices=["ours", *RIVALS], default=["ours", *RIVALS])
parser.add_argument("--draws", type=int, default=DRAWS)
args = parser.parse_args()
torch.set_num_threads(1)
EmbeddingCache(args.folder / "vectors").attach(Encoder)
fitted = lru_cache(1)(bertgrams.Scorer.fit)


def choose(method: str, pool: Pool, path: Path) -> list[int]:
    """Places in the pool, best first."""
    if method != "ours":
        scores = RIVALS[method](pool.corpus, list(pool.rows.text))
        return np.argsort(-scores, kind="stable")[: pool.wanted].tolist()
    given, chosen = path.with_suffix(".pool.parquet"), path.with_suffix(".parquet")
    pool.rows.to_parquet(given)
    summary = bertgrams.select(fitted(tuple(pool.corpus)), given, chosen, pool.wanted)
    print(f"{pool.name}: encoded {summary.encoded} of {summary.rows}", flush=True)
    return (pd.read_parquet(chosen).sort_values("rank").row - 1).tolist()


rows = []
for pool in (pool for pool in read_pools(args.data, args.split) if pool.draw < args.draws):
    for method in ["ours", *RIVALS]:
        path = choice_path(args.folder, args.split, method, pool)
        if method in args.only and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(choose(method, pool, path)))
        if path.exists():
            right = (pool.rows.label[json.loads(path.read_text())] == pool.target).sum()
            about = {"target": pool.target, "share": pool.share, "draw": pool.draw}
            rows.append(about | {"method": method, "wrong": round(1 - right / pool.wanted, 4)})
table = pd.DataFrame(rows)
table.to_csv(args.folder / f"{args.split}_selection.csv", index=False)
print(table.pivot_table("wrong", ["target", "share"], "method", margins=True).round(3))
