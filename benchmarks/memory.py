"""Each stage's peak memory in a fit far larger than the corpus. Writes FOLDER/memory.csv.

The text joins halves of the corpus's sentences at random. The encoder is DistilBERT's input layer,
which costs next to nothing and still has 768 dimensions. A million sentences need 15 GB of disk.
"""

import argparse
import random
import shutil
from pathlib import Path

from fits import run_workflow

from bertgrams.paper.timings import stage_timings
from bertgrams.readers.files import read_records
from bertgrams.settings import load_settings
from bertgrams.shipped import read_preset
from bertgrams.tables import write_csv, write_lines

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpus", type=Path)
parser.add_argument("folder", type=Path)
parser.add_argument("--sentences", type=int, default=5_000_000)
args = parser.parse_args()

rng = random.Random(0)
texts = [record.text for record in read_records([args.corpus], load_settings().reading)]


def spliced() -> str:
    first, second = (text.split() for text in rng.choices(texts, k=2))
    return " ".join(first[: len(first) // 2] + second[len(second) // 2 :])


# Only about half of them fall in the paper's window of lengths.
write_lines(args.folder / "corpus.txt", (spliced() for _ in range(2 * args.sentences)))
own = {"corpus": str(args.folder.absolute() / "corpus.txt"), "encoder": {"layer": 0}}
own |= {"reading": {"layout": "lines"}, "sample": {"max_sentences": args.sentences}}
run_workflow(args.folder, load_settings(read_preset("paper"), own))
write_csv(args.folder / "memory.csv", stage_timings(args.folder / "results/benchmarks"))
shutil.rmtree(args.folder / "results/fit/main/shards")
