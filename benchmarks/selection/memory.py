"""Each job's peak memory when `select` takes 1% of a pool ten times the size of the corpus file.

The rows join halves of its sentences at random. The stand-in encoder is the default one's input
layer, which costs next to nothing and has the same width. Writes FOLDER/pool_memory.csv.
"""

import argparse
import random
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams import Scorer
from bertgrams.paper.timings import stage_timings
from bertgrams.tables import write_csv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", type=Path, help="fiction.parquet")
parser.add_argument("folder", type=Path)
parser.add_argument("-j", "--jobs", default="2")
args = parser.parse_args()
rng, texts = random.Random(0), list(pd.read_parquet(args.corpus).text)
index, pool, work = (args.folder / name for name in ("index", "pool.parquet", "work"))
Scorer.fit(texts[:10_000], layer=0).save(index)
with pq.ParquetWriter(pool, pa.schema({"text": pa.string()})) as writer:
    for _ in range(10):
        pairs = zip(
            map(str.split, texts), map(str.split, rng.sample(texts, len(texts))), strict=True
        )
        rows = [" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs]
        writer.write_table(pa.table({"text": rows}))
words = "select", index, pool, "--top=1%", "-o", args.folder / "chosen.parquet", "-j", args.jobs
subprocess.run([sys.executable, "-m", "bertgrams", *words, "--work", work], check=True)
write_csv(args.folder / "pool_memory.csv", stage_timings(work / "results/benchmarks"))
