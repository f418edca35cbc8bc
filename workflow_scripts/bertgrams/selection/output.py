"""The pool's rows with our columns beside them, written a shard at a time."""

import json
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.errors import BertgramsError
from bertgrams.storage import atomic
from bertgrams.tables import dump_csv, json_value

SUFFIXES = (".parquet", ".jsonl", ".csv")


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise BertgramsError(f"{path}: the output must be a file ending in {', '.join(SUFFIXES)}")
    if path.exists() and any(own.exists() and path.samefile(own) for own in inputs):
        raise BertgramsError(f"{path} is one of the inputs; write the output somewhere else")


def _rows(tables: Iterable[pa.Table]) -> Iterator[dict[str, Any]]:
    for batch in chain.from_iterable(table.to_batches(1024) for table in tables):
        yield from map(json_value, batch.to_pylist())


def _flat(value: Any) -> Any:
    """Numbers keep every digit, and stay numbers in a spreadsheet."""
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return Decimal(repr(value)) if isinstance(value, float) else value


def write_rows(tables: Iterator[pa.Table], path: Path) -> None:
    """In the format that the name says. There is at least one table, and all have one schema."""
    first, suffix = next(tables), path.suffix.lower()
    every = chain([first], tables)
    with atomic(path) as partial:
        if suffix == ".parquet":
            with pq.ParquetWriter(partial, first.schema, compression="zstd") as writer:
                for table in filter(len, every):
                    writer.write_table(table)
            return
        with partial.open("w", encoding="utf-8", newline="") as file:
            if suffix == ".jsonl":
                file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in _rows(every))
            else:
                flat = ({name: _flat(own) for name, own in row.items()} for row in _rows(every))
                dump_csv(file, flat, first.column_names)


def read_rows(path: Path) -> Iterator[pa.Table]:
    file = pq.ParquetFile(path)
    yield file.schema_arrow.empty_table()
    yield from map(file.read_row_group, range(file.num_row_groups))
