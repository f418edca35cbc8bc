"""From a sample of the pool: the selector, and how much of the pool its first pass may drop."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from bertgrams.errors import BertgramsError
from bertgrams.scoring.scorer import Scorer
from bertgrams.selection.excerpts import FOLDS, MIN_WORDS
from bertgrams.selection.selector import Selector, excerpts_of
from bertgrams.selection.shards import Shards
from bertgrams.storage import write_json

SAMPLE_ROWS, SAMPLE_CHARACTERS = 50_000, 30_000_000
MEASURED_ROWS, MEASURED_WORDS = 2000, 80_000  # of the sample, which get the full score
FEWEST_ROWS = 20
FEWEST_WANTED = 100  # of the sample's rows; fewer would not show where the cut lies
MARGIN = 1.5  # at least so many times the wanted rows pass
RECALL = 0.92  # what is lost lies near the cut, so it costs about 2% of the precision


def wanted_rows(top: str, rows: int) -> int:
    return max(1, round(float(top[:-1]) * rows / 100)) if top.endswith("%") else int(top)


def draw_sample(shards: Shards) -> tuple[pa.Table, float]:
    """Distinct rows in a random order, and the share of the pool's distinct rows that they are."""
    share = min(
        1, SAMPLE_ROWS / shards.total("rows"), SAMPLE_CHARACTERS / (shards.total("characters") + 1)
    )
    while True:
        found: dict[int, str] = {}
        for shard in range(len(shards)):
            texts = shards.texts(shard, "key", "text")
            own = texts.filter(pc.field("key") <= int(share * (2**63 - 1024)))
            found.update(zip(*(column.to_pylist() for column in own.columns), strict=True))
        size = max(len(found) / SAMPLE_ROWS, sum(map(len, found.values())) / SAMPLE_CHARACTERS)
        if share == 1 or size > 1 / 4:  # else most rows are duplicates
            keys = sorted(found)
            return pa.table({"key": keys, "text": [found[key] for key in keys]}), share
        share = min(1, 4 * share)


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
    texts, share = draw_sample(shards)
    sample = excerpts_of(scorer, texts)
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
