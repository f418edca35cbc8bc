"""bertgrams as a method, through its public names alone, so that any release can be run.

As a script, it reads a pickled folder, name and groups of tasks from standard input.
"""

import pickle
import sys
from pathlib import Path
from typing import Any

import numpy as np
import runs
import torch
from rivals import Scores

from bertgrams import Scorer
from bertgrams.cli.main import main

ENCODERS = {"de": "distilbert/distilbert-base-german-cased"}
NAMES = ("fluency", "likeness", "typicality", "reward")


def scoring(scorer: Scorer, suffix: str) -> Any:
    def score(asked: list[str]) -> dict[str, list[Scores]]:
        results = scorer.score(asked)
        return {
            name + suffix: [_scores(result, name) for result in results]
            for name in NAMES
            if hasattr(results[0], name)
        }

    return score


def method(suffix: str = "", saved: Path | None = None, **settings: Any) -> runs.Method:
    """`settings` are keywords of `Scorer.fit`, and `suffix` follows each score's name."""

    def fit(texts: list[str], language: str) -> Any:
        own = {"encoder": ENCODERS[language]} if language in ENCODERS else {}
        scorer = Scorer.fit(texts, reading={"language": language}, **settings | own)
        if saved:
            scorer.save(saved)
        return scoring(scorer, suffix)

    return fit


def exported(saved: Path) -> runs.Method:
    def export(texts: list[str], language: str) -> Any:
        shared = saved.with_name(f"{saved.name}.exported")
        if main(["export", str(saved), "-o", str(shared)]):
            raise SystemExit(1)
        return scoring(Scorer.load(shared), " exported")

    return export


def _scores(result: Any, name: str) -> Scores:
    tokens = [(token.start, token.end, getattr(token, name)) for token in result.tokens]
    return Scores(getattr(result, name), np.array(tokens))


if __name__ == "__main__":
    torch.set_num_threads(1)
    folder, name, groups = pickle.load(sys.stdin.buffer)
    for tasks in groups:
        runs.run(folder, name, method(f" in {name}"), tasks)
