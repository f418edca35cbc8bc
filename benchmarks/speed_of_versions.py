"""Fitting and scoring beside an earlier checkout, each version with its own defaults."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from bench import Bench, paragraphs

from bertgrams.shipped import workflow_root
from bertgrams.storage import read_json, write_json

# Each line of input is a list of batches, and is answered with their seconds.
SCORING = """
import json, sys, time
from bertgrams import Scorer
scorer = Scorer.load(sys.argv[1])
for batches in map(json.loads, sys.stdin):
    started = time.perf_counter()
    [scorer.score(batch) for batch in batches]
    print(time.perf_counter() - started, flush=True)
"""


def _environment(checkout: Path | None) -> dict[str, str]:
    return os.environ | {
        "PYTHONPATH": f"{(checkout or workflow_root()).absolute()}/workflow_scripts"
    }


def megabytes(folder: Path) -> float:
    total = 0
    for root, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.path.getsize(os.path.join(root, name))
    return total / 1e6


def fit_command(
    corpus: Path, folder: Path, options: list[str], checkout: Path | None = None
) -> None:
    """Write FOLDER/index, and the fit's seconds and most working disk to FOLDER/cost.json."""
    words = [sys.executable, "-m", "bertgrams", "fit", corpus, "-o", folder / "index", *options]
    started, disk = time.perf_counter(), 0.0
    with subprocess.Popen(words, env=_environment(checkout)) as run:
        while run.poll() is None:
            time.sleep(0.5)
            disk = max(disk, megabytes(folder / "index.work"))
    if run.returncode:
        raise SystemExit(f"the fit failed in {folder}")
    write_json(folder / "cost.json", {"seconds": time.perf_counter() - started, "disk": disk})


def earlier(bench: Bench) -> None:
    if not bench.earlier:
        return
    now, before = (read_json(bench.folder / name / "cost.json") for name in ("large", "earlier"))
    disk = f"working disk {now['disk']:.0f} MB against {before['disk']:.0f}"
    bench.record("`fit`", now["seconds"], "the earlier version", before["seconds"], disk)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    scorers = [
        subprocess.Popen(
            [sys.executable, "-c", SCORING, bench.index(name)], env=_environment(root), **pipes
        )
        for name, root in (("large", None), ("earlier", bench.earlier))
    ]

    def ask(scorer: subprocess.Popen, batches: list[list[str]]) -> float:
        print(json.dumps(batches), file=scorer.stdin, flush=True)
        return float(scorer.stdout.readline())

    for work, count, batched in (
        ("score a short sentence", 512, lambda own: [own]),
        ("score a sentence in paragraphs", 512, lambda own: [paragraphs(own)]),
        ("score one warm sentence alone", 60, lambda own: [[text] for text in own]),
    ):
        turns = [lambda own, s=scorer, b=batched: ask(s, b(own)) for scorer in scorers]
        ours, theirs = bench.per_text(count, *turns)
        bench.record(work, ours, "the earlier version", theirs)
    [scorer.communicate() for scorer in scorers]
