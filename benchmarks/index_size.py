"""The size of a default index of many sentences, and the memory that counting its n-grams takes.

Nothing is embedded. The n-grams are really counted, the centroids' size follows from the words'
counts, and the other parts are scaled from a smaller index. Prints CSV.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from bertgrams.index.parts import Index
from bertgrams.settings import load_settings
from bertgrams.shipped import read_preset
from bertgrams.storage import map_arrays
from bertgrams.tables import dump_csv
from bertgrams.workflow.launch import build

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", type=Path)
parser.add_argument("smaller", type=Path, help="a default index of 50,000 of its sentences")
parser.add_argument("--sentences", type=int, nargs="+", default=[250_000, 500_000, 850_000])
args = parser.parse_args()
smaller, rows = Index.open(args.smaller), []
growing = len(smaller.parts["centroids"]) + len(smaller.parts["examples"])  # with the centroids
fixed = sum(map(len, smaller.parts.values())) - growing - len(smaller.parts["bleu"])

with tempfile.TemporaryDirectory() as folder:
    made = Path(folder, "results/fit/main")
    for sentences in args.sentences:
        own = {"corpus": str(args.corpus.absolute()), "sample": {"max_sentences": sentences}}
        settings = load_settings(read_preset("fit"), own)
        if not build(Path(folder), settings, ["results/fit/main/bleu.safetensors"]):
            raise SystemExit(1)
        counts = map_arrays(made / "counts.safetensors")["counts"]
        centroids = np.minimum(counts, settings.index.k).sum() / len(smaller.counts) * growing
        size = centroids + (made / "bleu.safetensors").stat().st_size + fixed
        peak = pd.read_csv(Path(folder, "results/benchmarks/bleu.main.tsv"), sep="\t").max_rss[0]
        row = {"sentences": sentences, "tokens": int(counts.sum())}
        rows.append(row | {"index_mb": round(size / 1e6), "counting_peak_mb": round(peak)})
dump_csv(sys.stdout, rows, list(rows[0]))
