"""Figure 3: one sentence's rewards, and the corpus sentences behind them, as K grows."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from bertgrams.index.centroids import Centroids
from bertgrams.index.matching import kernel, match
from bertgrams.scoring.scorer import Scorer
from bertgrams.storage import map_arrays
from bertgrams.text.batches import tokenise


def granularity(
    scorer: Scorer, sentence: str, fits: Mapping[int, tuple[Path, Path]]
) -> list[dict[str, Any]]:
    """`fits` has the centroids and the examples for each K."""
    pieces, _, spans = tokenise([sentence], scorer.tokenizer, scorer.language)
    rows = []
    for k, (centroids, examples) in fits.items():
        matches = match(scorer.encoder, Centroids.from_arrays(map_arrays(centroids)), pieces)
        nearest = matches.rows.cpu().numpy()
        rewards = kernel(matches.squared_distances(), scorer.index.gamma)
        sources = pq.read_table(examples)["sentence"].take(nearest.clip(0)).to_pylist()
        rows += [
            {"k": k, "position": n + 1, "token": sentence[slice(*spans[n])]}
            | {"reward": rewards[n]}
            | {"nearest_sentence": sources[n] if nearest[n] >= 0 else ""}
            for n in range(len(nearest))
        ]
    return rows
