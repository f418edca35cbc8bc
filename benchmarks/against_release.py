"""Time `fit` and scoring beside an earlier release, each with its own defaults. Prints CSV.

The models must be downloaded already. The first fit has an empty cache of backgrounds.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import constants

from bertgrams.shipped import workflow_root
from bertgrams.tables import dump_csv

# Each line of input names some work, and is answered with its seconds.
SCORING = """
import sys, time
from bertgrams import Scorer
scorer, lines = Scorer.load(sys.argv[1]), [t for t in open(sys.argv[2]) if t.strip()]
scorer.score(lines[:5])
for request in sys.stdin:
    start, count, alone = map(int, request.split())
    texts, started = lines[start : start + count], time.perf_counter()
    [scorer.score(text[:70]) for text in texts] if alone else scorer.score(texts)
    print(time.perf_counter() - started, flush=True)
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("earlier", type=Path, help="a checkout of that release")
parser.add_argument("corpus", type=Path)
parser.add_argument("text", type=Path, help="other text to score, of 400 lines or more")
args = parser.parse_args()

with tempfile.TemporaryDirectory() as folder:
    roots = {"earlier": args.earlier.absolute(), "now": workflow_root()}
    shared = os.environ | {"XDG_CACHE_HOME": folder, "HF_HOME": constants.HF_HOME}
    environments = {k: shared | {"PYTHONPATH": f"{v}/workflow_scripts"} for k, v in roots.items()}

    def fit(release: str, name: str) -> float:
        words = [sys.executable, "-m", "bertgrams", "fit", args.corpus, "-o", f"{folder}/{name}"]
        started = time.perf_counter()
        subprocess.run(words, env=environments[release], check=True, stdout=sys.stderr)
        return time.perf_counter() - started

    before = fit("earlier", "earlier")
    seconds = {
        "a first fit": [before, fit("now", "first")],
        "a later fit": [before, fit("now", "now")],
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    scorers = [
        subprocess.Popen(
            [sys.executable, "-c", SCORING, f"{folder}/{name}", args.text], env=own, **pipes
        )
        for name, own in environments.items()
    ]

    def ask(scorer: subprocess.Popen, *request: int) -> float:
        print(*request, file=scorer.stdin, flush=True)
        return float(scorer.stdout.readline())

    [ask(scorer, 5, 1, 0) for scorer in scorers]  # until both have loaded
    for work, start, count, alone in (
        ("score paragraphs", 100, 100, 0),
        ("score one short text", 10, 30, 1),
    ):
        turns = [[ask(own, start + n * count, count, alone) for own in scorers] for n in range(3)]
        seconds[work] = [sum(own) for own in zip(*turns, strict=True)]
    [scorer.communicate() for scorer in scorers]

rows = [{"work": k, "earlier": a, "now": b, "ratio": b / a} for k, (a, b) in seconds.items()]
dump_csv(sys.stdout, rows, list(rows[0]))
