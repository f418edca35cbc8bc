"""Choosing 1% of the fiction, with some of one author's books as the corpus.

The pool is every other book. Scoring all of it takes long, so `--scored` may be a share of it: the
time is then scaled up, and the rows that the first pass dropped are weighed by that share.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for `labelled`

import numpy as np
import pandas as pd
from methods import RIVALS

from bertgrams import Scorer
from bertgrams.selection.selector import Selector, excerpts_of
from bertgrams.selection.shards import Shards
from bertgrams.tables import write_csv
from bertgrams.workflow.rules import usable_cores

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="holds fiction.parquet and fiction_sources.tsv")
parser.add_argument("folder", type=Path)
parser.add_argument("--author", default="Dickens")
parser.add_argument("--scored", type=float, default=1.0)
args = parser.parse_args()
folder, work = args.folder, args.folder / "work"
folder.mkdir(parents=True, exist_ok=True)


def timed(*words: object) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "bertgrams", *map(str, words)], check=True)
    return time.perf_counter() - started


fiction = pd.read_parquet(args.data / "fiction.parquet")
sources = pd.read_csv(args.data / "fiction_sources.tsv", sep="\t")
books = sorted(sources.slug[sources.author == args.author])
corpus, pool = (fiction[fiction.book.isin(books[::3]) == inside] for inside in (True, False))
pool.to_parquet(folder / "pool.parquet", index=False)
right, wanted = pool.book.isin(books).to_numpy(), round(len(pool) / 100)
if not (folder / "index").exists():
    corpus.to_parquet(folder / "corpus.parquet", index=False)
    timed("fit", folder / "corpus.parquet", "-o", folder / "index", "--clean")
if work.exists():
    parser.error(f"remove {work}, which would make this run resume")

rows = []


def report(method: str, seconds: float, precision: float) -> None:
    speed = {"seconds": round(seconds, 1), "rows_a_second": round(len(pool) / seconds)}
    rows.append({"method": method, "precision": round(precision, 4)} | speed)
    print(rows[-1], flush=True)
    write_csv(folder / "author.csv", rows)


print(f"{len(corpus):,} sentences to fit; {right.mean():.1%} of {len(pool):,} are the author's")
options = "--top", "1%", "-o", folder / "chosen.parquet", "--work", work
seconds = timed("select", folder / "index", folder / "pool.parquet", *options)
report("select", seconds, right[pd.read_parquet(folder / "chosen.parquet").row - 1].mean())

scorer, shards = Scorer.load(folder / "index"), Shards(work / "results/pool/shards")
selector = Selector.load(scorer, work / "results/pool/select/selector.safetensors")
passed = pd.concat(map(pd.read_parquet, work.glob("results/pool/select/*.parquet")))
firsts = np.cumsum([0, *(size["rows"] for size in shards.sizes)])
known = [pd.DataFrame({"score": passed.selection_score, "weight": 1.0})]
known[0]["right"], seconds = right[firsts[passed.shard] + passed.place], 0.0
for shard in range(len(shards)):
    texts, rng = shards.texts(shard, "key", "text"), np.random.default_rng(shard)
    places = np.flatnonzero(rng.random(len(texts)) < args.scored)
    started = time.perf_counter()
    excerpts = excerpts_of(scorer, texts.take(places))
    scores = selector.judge(excerpts)["selection_score"]
    seconds += time.perf_counter() - started
    dropped = excerpts.eligible() & ~np.isin(places, passed.place[passed.shard == shard])
    own = {"score": scores, "weight": 1 / args.scored, "right": right[firsts[shard] + places]}
    known.append(pd.DataFrame(own)[dropped])
best = pd.concat(known).sort_values("score", ascending=False)
best = best[best.weight.cumsum() <= wanted]
report("no first pass", seconds / args.scored, np.average(best.right, weights=best.weight))

for name, options in ("DSIR", {"processes": usable_cores()}), ("fastText", {}), ("Moore-Lewis", {}):
    started = time.perf_counter()
    scores = RIVALS[name](list(corpus.text), list(pool.text), **options)
    report(name, time.perf_counter() - started, right[np.argsort(-scores)[:wanted]].mean())
