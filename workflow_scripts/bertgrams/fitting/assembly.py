"""Merging the buckets' centroids into one table in order of word, whatever the buckets were."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.fitting.splits import read_texts
from bertgrams.storage import StreamedArray, atomic, map_arrays, write_arrays

ROWS_PER_BLOCK = 32_768


def assemble(
    buckets: Sequence[Path], train: Path, vocabulary: int, centroids: Path, examples: Path
) -> None:
    def joined(name: str) -> np.ndarray:
        return np.concatenate([np.array(map_arrays(path)[name]) for path in buckets])

    words = joined("word")
    order = np.argsort(words, kind="stable")
    ends = np.cumsum([len(map_arrays(path)["word"]) for path in buckets])
    first = map_arrays(buckets[0])
    width, dtype = first["vectors"].shape[1], first["vectors"].dtype

    def blocks() -> Iterator[np.ndarray]:
        for start in range(0, len(order), ROWS_PER_BLOCK):
            rows = order[start : start + ROWS_PER_BLOCK]
            source, block = ends.searchsorted(rows, "right"), np.empty((len(rows), width), dtype)
            for bucket in np.unique(source).tolist():
                vectors = map_arrays(buckets[bucket])["vectors"]  # unmapped again at once
                block[source == bucket] = vectors[rows[source == bucket] - ends[bucket]]
            yield block

    write_arrays(
        centroids,
        {
            "vectors": StreamedArray((len(order), width), dtype, blocks()),
            "norms": joined("norms")[order],
            "counts": joined("counts")[order],
            "sizes": np.bincount(words, minlength=vocabulary),
            **({"channels": first["channels"]} if "channels" in first else {}),
        },
    )
    table = {"sentence": read_texts(train, joined("sentence")[order])}
    with atomic(examples) as partial:
        position = joined("position")[order].astype(np.int32)
        pq.write_table(pa.table(table | {"position": position}), partial, compression="zstd")
