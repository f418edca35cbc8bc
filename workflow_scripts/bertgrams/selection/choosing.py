"""Ranking the candidates on disk, so that memory stays flat, and saying what was chosen."""

import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.selection.excerpts import MAX_SENTENCES
from bertgrams.selection.output import Part, write_rows
from bertgrams.selection.shards import Shards
from bertgrams.storage import read_json, scratch_folder
from bertgrams.tables import printable, shortened

EXAMPLES = 3
_SCORES = ("selection_score", "typicality", "fluency", "likeness")
_CHOSEN = pa.schema({"place": "int64", "rank": "int64"} | dict.fromkeys(_SCORES, "double"))
_SCHEMA = f"""
    PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF;
    CREATE TABLE candidates (shard, place, key INTEGER PRIMARY KEY, {", ".join(_SCORES)});
"""
_RANK = """
    CREATE TABLE ranked AS SELECT *,
        row_number() OVER (ORDER BY selection_score DESC, shard, place) AS rank FROM candidates;
    CREATE INDEX places ON ranked (shard, place);
"""


@dataclass(frozen=True)
class Selection:
    """What `select` did. Printed, it is the command's summary."""

    rows: int  # in the pool
    wanted: int
    chosen: int
    encoded: int
    flawed: int  # blank, very short or repetitive
    duplicates: int  # that were met; those of a dropped row may not be
    shortened: int  # judged by a sample of their sentences
    examples: dict[str, list[tuple[int, str]]]  # ranks and texts, from three places

    def __str__(self) -> str:
        lines = [
            f"Chose {self.chosen:,} of {self.rows:,} rows, after encoding {self.encoded:,}. Passed "
            f"over {self.flawed:,} very short or repetitive rows and {self.duplicates:,} copies."
        ]
        if self.chosen < self.wanted:
            lines.append(f"{self.wanted:,} were asked for, but no more could be chosen.")
        if self.shortened:
            lines.append(
                f"{self.shortened:,} long rows were judged by a sample of up to {MAX_SENTENCES} "
                "sentences, which is also what their scores describe."
            )
        for place, examples in self.examples.items():
            lines += ["", f"{place}:"] if examples else []
            lines += [f"{rank:>9,}  {printable(text)}" for rank, text in examples]
        return "\n".join(lines)


def _chosen(database: sqlite3.Connection, shards: Shards, wanted: int) -> Iterator[Part]:
    query = f"SELECT {', '.join(_CHOSEN.names)} FROM ranked WHERE shard = ? AND rank <= ?"
    for shard in range(len(shards)):
        found = database.execute(f"{query} ORDER BY place", [shard, wanted]).fetchall()
        scores = pa.table(
            [*map(list, zip(*found, strict=True))] or [[]] * len(_CHOSEN), schema=_CHOSEN
        )
        yield Part.of(shards, shard, scores.drop_columns("place"), scores["place"].to_pylist())


def _examples(database: sqlite3.Connection, shards: Shards, first: int, last: int) -> list:
    query = "SELECT rank, shard, place FROM ranked WHERE rank BETWEEN ? AND ? ORDER BY rank"
    return [
        (rank, shortened(shards.texts(shard, "text")[0][place].as_py(), 88))
        for rank, shard, place in database.execute(query, [first, last]).fetchall()
    ]


def choose(
    shards: Shards, candidates: Sequence[Path], tallies: Sequence[Path], wanted: int, output: Path
) -> Selection:
    """Write the best rows, in the pool's order. Of equal texts the first is taken."""
    counts, encoded = sum((Counter(read_json(path)) for path in tallies), Counter()), 0
    with (
        scratch_folder(shards.folder) as folder,
        closing(sqlite3.connect(Path(folder, "ranks"))) as database,
    ):
        database.executescript(_SCHEMA)
        for batch in (own for path in candidates for own in pq.ParquetFile(path).iter_batches()):
            values = zip(*(column.to_pylist() for column in batch.columns), strict=True)
            database.executemany("INSERT OR IGNORE INTO candidates VALUES (?,?,?,?,?,?,?)", values)
            encoded += len(batch)
        database.executescript(_RANK)
        (distinct,) = database.execute("SELECT count(*) FROM ranked").fetchone()
        chosen = min(wanted, distinct)
        write_rows(_chosen(database, shards, chosen), output)
        places = {
            "The best": (1, min(EXAMPLES, chosen)),
            "Just above the cut": (max(chosen - EXAMPLES, EXAMPLES) + 1, chosen),
            "Just below it": (chosen + 1, chosen + EXAMPLES),
        }
        examples = {name: _examples(database, shards, *ranks) for name, ranks in places.items()}
    duplicates, rows = counts["duplicates"] + encoded - distinct, shards.total("rows")
    return Selection(
        rows, wanted, chosen, encoded, counts["flawed"], duplicates, counts["shortened"], examples
    )
