"""Both passes over some shards, which leave the candidates for selection."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from bertgrams.progress import Progress, log
from bertgrams.selection.selector import Selector, excerpts_of
from bertgrams.selection.shards import Shards, write_table
from bertgrams.storage import write_json

ROWS_PER_STEP = 20_000


def sift(
    selector: Selector,
    threshold: float | None,
    shards: Shards,
    numbers: Sequence[int],
    candidates: Path,
    tally: Path,
) -> None:
    """Write the scores of the rows that pass, with their `shard`, `place` in it and `key`."""
    counts, tables = Counter[str](), []
    progress = Progress("rows", sum(shards.sizes[shard]["rows"] for shard in numbers))
    for shard in numbers:
        texts = shards.texts(shard, "key", "text")
        distinct = np.sort(np.unique(texts["key"].to_numpy(), return_index=True)[1])
        counts["duplicates"] += len(texts) - len(distinct)
        progress.advance(len(texts) - len(distinct))
        for places in np.array_split(distinct, -(-len(distinct) // ROWS_PER_STEP)):
            rows = excerpts_of(selector.scorer, texts.take(places))
            passing = rows.eligible()
            counts["flawed"] += int(np.sum(~passing))
            counts["shortened"] += sum(own.shortened for own in rows.each)
            if threshold is not None:
                passing &= selector.first_pass(rows) > threshold
            progress.advance(int(np.sum(~passing)))
            scores = selector.judge(rows[np.flatnonzero(passing)], progress)
            where = {"shard": np.full(len(places), shard), "place": places, "key": rows.keys}
            tables.append(pa.table({name: own[passing] for name, own in where.items()} | scores))
        log.info("shard %d of %d is sifted", shard + 1, len(shards))
    write_table(pa.concat_tables(tables), candidates)
    write_json(tally, counts)
