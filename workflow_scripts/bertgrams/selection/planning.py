"""From a sample of the pool: the selector, and how much of the pool its first pass may drop."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from bertgrams.errors import BertgramsError
from bertgrams.scoring.scorer import Scorer
from bertgrams.selection.excerpts import (
    FOLDS,
    MAX_CHARACTERS,
    MAX_SENTENCES,
    MIN_WORDS,
    Excerpt,
    Excerpts,
)
from bertgrams.selection.selector import Selector, excerpts_of
from bertgrams.selection.shards import Shards
from bertgrams.storage import write_json

SAMPLE_ROWS, SAMPLE_CHARACTERS = 50_000, 10_000_000
MEASURED_ROWS, MEASURED_WORDS = 2000, 80_000  # of the sample, which get the full score
FEWEST_ROWS = 20
FEWEST_WANTED = 100  # of the sample's rows; fewer would not show where the cut lies
MARGIN = 1.5  # at least so many times the wanted rows pass
RECALL = 0.92  # what is lost lies near the cut, so it costs about 2% of the precision


def wanted_rows(top: str, rows: int) -> int:
    return max(1, round(float(top[:-1]) * rows / 100)) if top.endswith("%") else int(top)


def draw_sample(scorer: Scorer, shards: Shards) -> tuple[Excerpts, float]:
    """Distinct rows in a random order, and the share of the pool's distinct rows that they are."""
    rows = shards.total("rows")
    characters = min(shards.total("characters"), rows * MAX_SENTENCES * MAX_CHARACTERS // 2) + 1
    share = min(1, SAMPLE_ROWS / rows, SAMPLE_CHARACTERS / characters)
    while True:
        found: dict[int, Excerpt] = {}
        for shard in range(len(shards)):
            texts = shards.texts(shard, "key", "text")
            keys, places = np.unique(texts["key"].to_numpy(), return_index=True)
            own = excerpts_of(scorer, texts.take(places[keys <= int(share * (2**63 - 1024))]))
            found.update(zip(own.keys.tolist(), own.each, strict=True))
        size = sum(len(sentence) for own in found.values() for sentence in own.sentences)
        if share == 1 or max(len(found) / SAMPLE_ROWS, size / SAMPLE_CHARACTERS) > 1 / 4:
            return Excerpts([found[key] for key in sorted(found)], np.array(sorted(found))), share
        share = min(1, 4 * share)  # most rows are duplicates


def measured_ranks(rows: int, wanted: int, budget: int) -> tuple[np.ndarray, np.ndarray]:
    """About `budget` ranks, most of them near the top, and how many rows each stands for."""
    chances = 1 / (np.arange(rows) + wanted)
    chances = np.minimum(chances * budget / chances.sum(), 1)
    ranks = np.flatnonzero(np.diff(np.floor(chances.cumsum()), prepend=0))
    return ranks, 1 / chances[ranks]


def rows_to_pass(ranks: np.ndarray, weights: np.ndarray, scores: np.ndarray, wanted: int) -> int:
    """How many of the first pass's best hold RECALL of the `wanted` best by the full score."""
    order = np.argsort(-scores)
    among_best = np.zeros(len(ranks))
    among_best[order] = np.diff(np.minimum(weights[order].cumsum(), wanted), prepend=0)
    found = among_best.cumsum()
    return math.ceil(max(ranks[found.searchsorted(RECALL * found[-1])] + 1, MARGIN * wanted))


def plan_selection(scorer: Scorer, shards: Shards, top: str, model: Path, plan: Path) -> str:
    """Write the selector, and the first pass's `threshold`. Returns a forecast."""
    sample, share = draw_sample(scorer, shards)
    sample = sample[np.flatnonzero(sample.eligible())]
    if len(sample) < FEWEST_ROWS or len(np.unique(sample.folds)) < FOLDS - 1:
        raise BertgramsError(
            f"the pool has too few rows to contrast the corpus with: it needs {FEWEST_ROWS} "
            f"distinct ones of {MIN_WORDS} words or more. `bertgrams score` ranks any number."
        )
    selector, rows = Selector.learn(scorer, sample), wanted_rows(top, shards.total("rows"))
    wanted, guesses = max(math.ceil(rows * share), FEWEST_WANTED), selector.first_pass(sample)
    budget = min(MEASURED_ROWS, int(MEASURED_WORDS / sample.sizes.mean()))
    order, passed = np.argsort(-guesses, kind="stable"), len(sample)
    chosen: dict[str, Any] = {"wanted": rows, "threshold": None}
    expected = ""
    if (len(sample) - MARGIN * wanted) / share > 2 * budget:  # else measuring costs what it saves
        ranks, weights = measured_ranks(len(sample), wanted, budget)
        started = time.perf_counter()
        scores = selector.judge(sample[order[ranks]])["selection_score"]
        each = (time.perf_counter() - started) / len(ranks)
        passed = min(rows_to_pass(ranks, weights, scores, wanted), len(sample))
        chosen["threshold"] = float(guesses[order[passed]]) if passed < len(sample) else None
        expected = f" Expect {tqdm.format_interval(each * passed / share)} on one such machine."
    selector.save(model)
    write_json(plan, chosen)
    return (
        f"To choose {rows:,} of {shards.total('rows'):,} rows, about {round(passed / share):,} "
        f"will be encoded.{expected}"
    )
