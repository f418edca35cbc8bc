"""A pool on disk, read once and cut into shards, so that each job reads only its own."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from bertgrams.errors import BertgramsError
from bertgrams.progress import Progress
from bertgrams.readers.files import read_records, stated_format
from bertgrams.readers.parquet import parquet_records, readable_parquet
from bertgrams.readers.records import Record
from bertgrams.selection.columns import common_schema, conformed, table_of
from bertgrams.storage import atomic, read_json, write_json
from bertgrams.text.sentences import MAX_TEXT_CHARACTERS, without_surrogates

if TYPE_CHECKING:
    from bertgrams.settings import Reading, Settings

ROWS_PER_BATCH = 512
CHARACTERS_PER_TOKEN = 4
MAX_SHARD_ROWS, MAX_SHARD_BYTES = 200_000, 200_000_000
# `key` is a hash of the text: it finds duplicates, and a range of it is a random sample.
TEXTS = pa.schema(
    {"text": pa.string(), "key": pa.int64(), "source": pa.string(), "row": pa.int64()}
)


def write_table(table: pa.Table, path: Path) -> None:
    with atomic(path) as partial:
        pq.write_table(table, partial, compression="zstd")


def _cells(record: Record) -> dict[str, object]:
    return dict(record.cells) or {"text": record.marked_up[0] if record.marked_up else record.text}


def _batches(path: Path, reading: "Reading") -> Iterator[tuple[list[Record], pa.Table]]:
    """Rows, with their columns as given. Parquet's never become Python's values."""
    if stated_format(path, reading) == "parquet":
        records = parquet_records(path, reading, fields=False)
        with readable_parquet(path):
            file = pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False)
            batches = file.iter_batches(ROWS_PER_BATCH, use_threads=False)
            # The records come first, since their reader refuses a file that expands too far.
            while batch := list(islice(records, ROWS_PER_BATCH)):
                parts = [next(batches)]
                while sum(map(len, parts)) < len(batch):
                    parts.append(next(batches))
                yield batch, pa.Table.from_batches(parts)
        return
    batch, size = [], 0
    for record in read_records([path], reading):
        batch.append(record)
        if (size := size + len(record.text)) > MAX_TEXT_CHARACTERS or len(batch) == ROWS_PER_BATCH:
            yield batch, table_of([*map(_cells, batch)])
            batch, size = [], 0
    if batch:
        yield batch, table_of([*map(_cells, batch)])


def _texts(records: list[Record], source: str) -> pa.Table:
    for record in (own for own in records if len(own.text) > MAX_TEXT_CHARACTERS):
        raise BertgramsError(f"{source}: row {record.row} is over 10,000,000 characters, the limit")
    texts = [without_surrogates(record.text) for record in records]
    keys = [xxhash.xxh3_64_intdigest(text.strip().encode()) >> 1 for text in texts]
    return pa.table(
        [texts, keys, [source] * len(texts), [own.row for own in records]], schema=TEXTS
    )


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


def _groups(
    files: Sequence[Path], settings: "Settings"
) -> Iterator[list[tuple[pa.Table, pa.Table]]]:
    """The batches of each shard: texts, and the user's columns."""
    limits = MAX_SHARD_ROWS, CHARACTERS_PER_TOKEN * settings.jobs.tokens_per_shard, MAX_SHARD_BYTES
    group, sizes, progress = [], [0, 0, 0], Progress("rows read")
    root = Path(os.path.abspath(settings.pool.relative_to or "."))
    for path in files:
        whole = Path(os.path.abspath(path))
        source = without_surrogates(str(whole.relative_to(root) if root in whole.parents else path))
        for records, rows in _batches(path, settings.reading):
            group.append((_texts(records, source), rows))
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


def split_pool(files: Sequence[Path], settings: "Settings", folder: Path) -> Shards:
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
