"""A pool on disk, read once and cut into shards, so that each job reads only its own."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from bertgrams.errors import BertgramsError
from bertgrams.progress import Progress
from bertgrams.readers.files import read_records, stated_format
from bertgrams.readers.parquet import (
    open_parquet,
    parquet_batches,
    parquet_records,
    readable_parquet,
)
from bertgrams.readers.records import Record
from bertgrams.selection.columns import common_schema, conformed, table_of, with_wide_categories
from bertgrams.storage import atomic, read_json, write_json
from bertgrams.text.sentences import MAX_TEXT_CHARACTERS, without_surrogates

if TYPE_CHECKING:
    from bertgrams.settings import Reading, Settings

ROWS_PER_BATCH = 512
CHARACTERS_PER_TOKEN = 4
MAX_SHARD_ROWS, MAX_SHARD_BYTES = 200_000, 200_000_000
# `key` is a hash of the text: it finds duplicates, and a range of it is a random sample.
# `json` is the row as it came, which a table's one type for each column cannot always keep.
TEXTS = pa.schema(
    {"text": "string", "key": "int64", "source": "string", "row": "int64", "json": "string"}
)


def write_table(table: pa.Table, path: Path) -> None:
    with atomic(path) as partial:
        pq.write_table(table, partial, compression="zstd")


def _cells(record: Record) -> dict[str, object]:
    return dict(record.cells) or {"text": record.marked_up[0] if record.marked_up else record.text}


def _batches(path: Path, reading: Reading) -> Iterator[tuple[list[Record], pa.Table]]:
    """Rows, with their columns as given. Parquet's never become Python's values."""
    if stated_format(path, reading) == "parquet":
        records = parquet_records(path, reading, fields=False)
        first = list(islice(records, 1))  # their reader refuses a file that expands too far
        records = chain(first, records)
        with readable_parquet(path):
            for rows in parquet_batches(open_parquet(path), ROWS_PER_BATCH):
                yield list(islice(records, len(rows))), pa.Table.from_batches([rows])
        return
    batch, size = [], 0
    for record in read_records([path], reading):
        batch.append(record)
        if (size := size + len(record.text)) > MAX_TEXT_CHARACTERS or len(batch) == ROWS_PER_BATCH:
            yield batch, table_of([*map(_cells, batch)])
            batch, size = [], 0
    if batch:
        yield batch, table_of([*map(_cells, batch)])


def _texts(records: list[Record], source: str, is_json: bool) -> pa.Table:
    for record in (own for own in records if len(own.text) > MAX_TEXT_CHARACTERS):
        raise BertgramsError(f"{source}: row {record.row} is over 10,000,000 characters, the limit")
    texts = [without_surrogates(record.text) for record in records]
    keys = [xxhash.xxh3_64_intdigest(text.strip().encode()) >> 1 for text in texts]
    given = [json.dumps(_cells(record)) if is_json else None for record in records]
    columns = [texts, keys, [source] * len(texts), [record.row for record in records], given]
    return pa.table(columns, schema=TEXTS)


@dataclass
class Shards:
    """Shard n has the texts in `n.texts.parquet`, and the user's columns in `n.rows.parquet`."""

    folder: Path

    @cached_property
    def sizes(self) -> list[dict[str, int]]:
        """Each shard's `rows` and `characters`."""
        return read_json(self.folder / "sizes.json")

    def __len__(self) -> int:
        return len(self.sizes)

    def total(self, unit: str) -> int:
        return sum(size[unit] for size in self.sizes)

    def path(self, shard: int, kind: str) -> Path:
        return self.folder / f"{shard}.{kind}.parquet"

    def texts(self, shard: int, *columns: str) -> pa.Table:
        return pq.ParquetFile(self.path(shard, "texts")).read(columns)

    def rows(self, shard: int) -> pa.Table:
        return pq.ParquetFile(self.path(shard, "rows")).read()


def _groups(files: Sequence[Path], settings: Settings) -> Iterator[list[tuple[pa.Table, pa.Table]]]:
    """The batches of each shard: texts, and the user's columns."""
    limits = MAX_SHARD_ROWS, CHARACTERS_PER_TOKEN * settings.jobs.tokens_per_shard, MAX_SHARD_BYTES
    group, sizes, progress = [], [0, 0, 0], Progress("rows read")
    root = Path(os.path.abspath(settings.pool.relative_to or "."))
    for path in files:
        whole = Path(os.path.abspath(path))
        source = without_surrogates(str(whole.relative_to(root) if root in whole.parents else path))
        for records, rows in _batches(path, settings.reading):
            rows = with_wide_categories(rows) if len(files) > 1 else rows
            group.append(
                (_texts(records, source, stated_format(path, settings.reading) == "jsonl"), rows)
            )
            added = len(rows), sum(len(record.text) for record in records), rows.nbytes
            sizes = [size + more for size, more in zip(sizes, added, strict=True)]
            progress.advance(len(rows))
            if any(size >= limit for size, limit in zip(sizes, limits, strict=True)):
                yield group
                group, sizes = [], [0, 0, 0]
    if group:
        yield group


def _joined(tables: Sequence[pa.Table]) -> pa.Table:
    schema = common_schema([own.schema for own in tables], lambda n, name: tables[n][name])
    return pa.concat_tables(conformed(table, schema) for table in tables)


def split_pool(files: Sequence[Path], settings: Settings, folder: Path) -> Shards:
    shards, sizes = Shards(folder), []
    for n, group in enumerate(_groups(files, settings)):
        texts, rows = map(_joined, zip(*group, strict=True))
        write_table(texts, shards.path(n, "texts"))
        write_table(rows, shards.path(n, "rows"))
        sizes.append({"rows": len(rows), "characters": texts["text"].nbytes - 4 * len(rows)})
    if not sizes:
        raise BertgramsError("the pool has no rows")
    # Now, so that columns which do not agree cannot fail after the long part.
    schemas = [pq.read_schema(shards.path(n, "rows")) for n in range(len(sizes))]
    schema = common_schema(schemas, lambda n, name: shards.rows(n)[name])
    for n in (n for n, own in enumerate(schemas) if not own.equals(schema)):
        write_table(conformed(shards.rows(n), schema), shards.path(n, "rows"))
    write_json(folder / "sizes.json", sizes)
    return shards
