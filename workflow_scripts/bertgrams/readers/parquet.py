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

ROWS_PER_BATCH = 4096


def parquet_rows(path: Path, columns: list[str]) -> Iterator[dict[str, Any]]:
    """Rows of the named columns, refused if the file expands beyond the limit."""
    remaining = expansion_limit(path.stat().st_size)
    # Read as dictionaries, so that one huge repeated value is measured before it is multiplied.
    flat = [field.name for field in pq.read_schema(path) if not pa.types.is_nested(field.type)]
    file = pq.ParquetFile(path, read_dictionary=flat, buffer_size=1 << 20, pre_buffer=False)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if sum(group.total_byte_size for group in groups) > remaining:
        raise too_compressed(path)
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(ROWS_PER_BATCH, [group], columns):
            values = [_plain_values(column) for column in batch.columns]
            for cells in zip(*values, strict=True):
                if isinstance(cells[0], str) and (remaining := remaining - len(cells[0])) < 0:
                    raise too_compressed(path)
                yield dict(zip(batch.schema.names, cells, strict=True))


def _plain_values(column: pa.Array) -> list[Any]:
    if not pa.types.is_dictionary(column.type):
        try:
            return column.to_pylist()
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


def parquet_records(path: Path, reading: "Reading", fields: bool) -> Iterator[Record]:
    """Without `fields`, the other columns are not even read."""
    with readable_parquet(path):
        schema = pq.read_schema(path)
        maybe = (field for field in schema if "string" in str(field.type))
        textual = {field.name: not pa.types.is_nested(field.type) for field in maybe}
        columns = choose_columns(path, schema.names, textual, reading)
        wanted = dict.fromkeys([*filter(None, columns), *(schema.names if fields else [])])
        for row, values in enumerate(parquet_rows(path, list(wanted)), 1):
            yield columns.record(path, row, values)
