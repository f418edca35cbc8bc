"""Texts from Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.errors import BertgramsError
from bertgrams.readers.lines import expansion_limit, too_compressed
from bertgrams.readers.records import Record, choose_columns

if TYPE_CHECKING:
    from bertgrams.settings import Reading

ROWS_PER_BATCH, BYTES_PER_BATCH = 4096, 4_000_000


def open_parquet(path: Path, **options: Any) -> pq.ParquetFile:
    """For streaming. Spark's timestamps would overflow as nanoseconds, outside 1677 to 2262."""
    return pq.ParquetFile(
        path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us", **options
    )


def parquet_batches(
    file: pq.ParquetFile, most: int, columns: list[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """Of at most so many rows, and fewer where rows are large."""
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        size = min(most, 1 + BYTES_PER_BATCH * group.num_rows // (group.total_byte_size + 1))
        yield from file.iter_batches(size, [number], columns, use_threads=False)


def parquet_rows(path: Path, columns: list[str]) -> Iterator[dict[str, Any]]:
    """Rows of the named columns, refused if the file expands beyond the limit."""
    remaining = expansion_limit(path.stat().st_size)
    # Read as dictionaries, so that one huge repeated value is measured before it is multiplied.
    flat = [field.name for field in pq.read_schema(path) if not pa.types.is_nested(field.type)]
    file = open_parquet(path, read_dictionary=flat)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > remaining:
        raise too_compressed(path)
    for batch in parquet_batches(file, ROWS_PER_BATCH, columns):
        for cells in zip(*map(plain_values, batch.columns), strict=True):
            if isinstance(cells[0], str) and (remaining := remaining - len(cells[0])) < 0:
                raise too_compressed(path)
            yield dict(zip(batch.schema.names, cells, strict=True))


def plain_values(column: pa.Array) -> list[Any]:
    if not pa.types.is_dictionary(column.type):
        try:
            return column.to_pylist(maps_as_pydicts="lossy")
        except OverflowError:  # a date beyond Python's
            return column.cast(pa.string()).to_pylist()
    used = column.indices.dictionary_encode()
    values = column.dictionary.take(used.dictionary).to_pylist()
    return [None if row is None else values[row] for row in used.indices.to_pylist()]


@contextmanager
def readable_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise BertgramsError(f"{path}: not a readable Parquet file: {error}") from None


def parquet_records(path: Path, reading: Reading, fields: bool) -> Iterator[Record]:
    """Without `fields`, the other columns are not even read."""
    with readable_parquet(path):
        schema = pq.read_schema(path)
        maybe = (field for field in schema if "string" in str(field.type))
        textual = {field.name: not pa.types.is_nested(field.type) for field in maybe}
        columns = choose_columns(path, schema.names, textual, reading)
        wanted = dict.fromkeys([*filter(None, columns), *(schema.names if fields else [])])
        for row, values in enumerate(parquet_rows(path, list(wanted)), 1):
            yield columns.record(path, row, values)
