"""Small work, long texts, the adapters and the commands."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench import Bench
from datatrove.data import Document
from fits import run_workflow

from bertgrams.adapters import TRLReward
from bertgrams.adapters.datatrove import BertgramsFilter
from bertgrams.adapters.verl import compute_score
from bertgrams.index.parts import Index
from bertgrams.settings import load_settings
from bertgrams.storage import read_json
from bertgrams.tables import write_lines
from bertgrams.workflow.launch import SETTINGS_FILE


def texts(bench: Bench) -> None:
    scorer = bench.scorer
    ours, alone = bench.per_text(
        40,
        lambda batch: [scorer.score(text) for text in batch],
        lambda batch: [scorer.encoder.embed(scorer.tokenizer.encode([text])) for text in batch],
    )
    bench.record("score one warm sentence alone", ours, "the encoder's pass", alone)
    reward, index = TRLReward(bench.index("large")), str(bench.index("large"))
    sieve = BertgramsFilter(index)
    with ThreadPoolExecutor(16) as pool:
        ways = {
            "in paragraphs of 8": lambda batch: scorer.score(
                " ".join(batch[n : n + 8]) for n in range(0, len(batch), 8)
            ),
            "in one document": lambda batch: scorer.score(" ".join(batch)),
            "through TRL": lambda batch: reward(completions=batch),
            "with its findings": lambda batch: [*map(scorer.findings, scorer.score(batch))],
            "through datatrove": lambda batch: sieve.filter_batch([Document(t, "") for t in batch]),
            "through verl, from 16 threads": lambda batch: list(
                pool.map(partial(compute_score, None, index=index), batch)
            ),
        }
        listed, *others = bench.per_text(128, scorer.score, *ways.values())
    for name, seconds in zip(ways, others, strict=True):
        bench.record(f"score a sentence {name}", seconds, "in a list", listed)


def commands(bench: Bench) -> None:
    index, samples = bench.index("large"), bench.folder / "samples.txt"
    megabytes = sum(path.stat().st_size for path in index.iterdir()) / 1e6
    bench.record(
        "open the index", bench.seconds(lambda: Index.open(index)), note=f"{megabytes:.0f} MB"
    )
    write_lines(samples, bench.fresh(600))
    for name, arguments in {
        "`--help`": ["--help"],
        "`explain`, one sentence": ["explain", index, *bench.fresh(1)],
        "`score`, 600 sentences": ["score", index, samples],
        "`explain`, 600 sentences": ["explain", index, samples],
        "`score -o`, 600 sentences": ["score", index, samples, "-o", bench.folder / "out.parquet"],
        "`select`, 600 sentences": ["select", index, samples, "-o", bench.folder / "out.parquet"],
        "`evaluate`, 600 sentences": ["evaluate", index, samples, "--judge", bench.judge],
    }.items():
        words = [sys.executable, "-m", "bertgrams", *arguments]
        bench.record(
            name, bench.seconds(partial(subprocess.run, words, check=True, capture_output=True))
        )
    if (work := bench.folder / "large/index.work").exists():
        idle = partial(run_workflow, work, load_settings(read_json(work / SETTINGS_FILE)))
        idle()  # whatever a change to the code has outdated is not timed
        bench.record("a workflow with nothing to do", bench.seconds(idle))
