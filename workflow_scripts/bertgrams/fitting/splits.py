"""A split on disk: a Parquet file of sentences and their word pieces, in shuffled order."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.text.ragged import Ragged

SPLITS = ("train", "calibration", "test")
ROWS_PER_GROUP = 20_000
SCHEMA = pa.schema([("text", pa.string()), ("pieces", pa.list_(pa.int32()))])


def split_table(texts: list[str], pieces: Ragged) -> pa.Table:
    offsets = np.append(pieces.starts, len(pieces.ids)).astype(np.int32)
    return pa.table([texts, pa.ListArray.from_arrays(offsets, pieces.ids)], schema=SCHEMA)


def count_sentences(path: Path) -> int:
    return pq.read_metadata(path).num_rows


def _blocks(
    path: Path, column: str, start: int, stop: int | None
) -> Iterator[tuple[int, pa.Array]]:
    file, first = pq.ParquetFile(path), 0
    stop = file.metadata.num_rows if stop is None else stop
    for group in range(file.num_row_groups):
        rows = file.metadata.row_group(group).num_rows
        if first + rows > start and first < stop:
            block = file.read_row_group(group, [column], use_threads=False)[0].combine_chunks()
            yield max(first, start), block[max(start - first, 0) : stop - first]
        first += rows


def piece_blocks(path: Path, start: int = 0, stop: int | None = None) -> Iterator[Ragged]:
    for _, block in _blocks(path, "pieces", start, stop):
        yield Ragged(block.flatten().to_numpy(), block.value_lengths().to_numpy().astype(np.int64))


def read_pieces(path: Path, start: int = 0, stop: int | None = None) -> Ragged:
    return Ragged.joined([Ragged.of([]), *piece_blocks(path, start, stop)])


def read_texts(path: Path, rows: np.ndarray | None = None) -> pa.Array:
    """The text of the given rows, in their order, without holding the rest in memory."""
    wanted = np.arange(count_sentences(path)) if rows is None else rows
    distinct, inverse = np.unique(wanted, return_inverse=True)
    found = [
        block.take(distinct[slice(*distinct.searchsorted([first, first + len(block)]))] - first)
        for first, block in _blocks(path, "text", 0, None)
    ]
    return pa.concat_arrays(found).cast(pa.large_string()).take(inverse)
