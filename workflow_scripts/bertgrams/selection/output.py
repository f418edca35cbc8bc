"""The pool's rows with our columns beside them, written a shard at a time."""

import csv
import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.errors import BertgramsError
from bertgrams.progress import say_once
from bertgrams.readers.parquet import plain_values
from bertgrams.selection.columns import taken, with_columns
from bertgrams.selection.shards import Shards
from bertgrams.storage import atomic
from bertgrams.tables import is_formula, json_value
from bertgrams.text.sentences import without_surrogates

SUFFIXES = (".parquet", ".jsonl", ".csv")


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise BertgramsError(f"{path}: the output must be a file ending in {', '.join(SUFFIXES)}")
    if path.exists() and any(own.exists() and path.samefile(own) for own in inputs):
        raise BertgramsError(f"{path} is one of the inputs; write the output somewhere else")


class Part(NamedTuple):
    table: pa.Table  # the user's columns, and then ours
    ours: int  # how many those are
    given: pa.ChunkedArray  # each row as the JSON that it came as, if it did

    @classmethod
    def of(
        cls, shards: Shards, shard: int, scores: pa.Table, places: list[int] | None = None
    ) -> Part:
        """Of the rows at these places, or of all."""
        rows, about = shards.rows(shard), shards.texts(shard, "source", "row", "json")
        if places is not None:
            rows, about = taken(rows, places), taken(about, places)
        table = with_columns(with_columns(rows, scores), about.drop_columns("json"))
        return cls(table, table.num_columns - rows.num_columns, about["json"])

    def rows(self) -> Iterator[dict[str, Any]]:
        for batch in self.table.to_batches(1024):
            for cells in zip(*map(plain_values, batch.columns), strict=True):
                yield json_value(dict(zip(batch.schema.names, cells, strict=True)))

    def lines(self) -> Iterator[str]:
        for row, given in zip(self.rows(), self.given.to_pylist(), strict=True):
            row = json.loads(given) | dict([*row.items()][-self.ours :]) if given else row
            yield without_surrogates(json.dumps(row, ensure_ascii=False)) + "\n"


def _cell(value: Any) -> Any:
    if isinstance(value, str) and is_formula(value):
        say_once(
            "formula", "cells that a spreadsheet would run now start with '; not so in Parquet"
        )
        return f"'{value}"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def write_rows(parts: Iterator[Part], path: Path) -> None:
    """In the format that the name says. There is at least one part, and all have one schema."""
    first, suffix = next(parts), path.suffix.lower()
    every = chain([first], parts)
    with atomic(path) as partial:
        if suffix == ".parquet":
            with pq.ParquetWriter(partial, first.table.schema, compression="zstd") as writer:
                for table in filter(len, (part.table for part in every)):
                    writer.write_table(table)
            return
        with partial.open("w", encoding="utf-8", newline="") as file:
            if suffix == ".jsonl":
                file.writelines(line for part in every for line in part.lines())
            else:
                rows = (row.values() for part in every for row in part.rows())
                csv.writer(file).writerows(
                    map(_cell, row) for row in chain([first.table.column_names], rows)
                )
