"""Scoring every row of a shard, and what doing so for a whole pool will cost."""

import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from bertgrams.progress import Progress, log
from bertgrams.scoring.scorer import Scorer
from bertgrams.selection.shards import Shards, write_table
from bertgrams.text.batches import text_batches

SCORES = ("typicality", "fluency", "likeness", "reward", "bleu")
TRIAL_CHARACTERS = 8000


def score_shard(scorer: Scorer, shards: Shards, shard: int, path: Path) -> None:
    texts = shards.texts(shard, "text")[0].to_pylist()
    progress, parts = Progress("rows", len(texts)), []
    for batch in text_batches(texts):
        parts.append(scorer.summarise(scorer.measure(batch)))
        progress.advance(len(batch))
    columns = {name: pa.nulls(len(texts), pa.float64()) for name in SCORES}  # if the index lacks it
    columns |= {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    write_table(pa.table(columns), path)
    log.info("shard %d of %d is scored", shard + 1, len(shards))


def forecast_scores(scorer: Scorer, shards: Shards) -> str:
    texts = [text[:1000] for text in shards.texts(0, "text")[0].to_pylist()]
    trial = texts[:: max(1, sum(map(len, texts)) // TRIAL_CHARACTERS)]
    started = time.perf_counter()
    scorer.measure(trial)
    each = (time.perf_counter() - started) / max(sum(map(len, trial)), TRIAL_CHARACTERS / 10)
    return (
        f"{shards.total('rows'):,} rows to score, in {len(shards):,} job(s). Expect about "
        f"{tqdm.format_interval(each * shards.total('characters'))} on one machine like this."
    )
