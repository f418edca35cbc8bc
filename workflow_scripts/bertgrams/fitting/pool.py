"""Distinct sentences in a seeded random order, kept on disk so that memory stays flat."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import xxhash

from bertgrams.progress import Progress
from bertgrams.readers.records import Record
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.sentences import MAX_TEXT_CHARACTERS, split_sentences

CHARACTERS_PER_BATCH = 500_000
MAX_SENTENCE_CHARACTERS = 20_000  # a table, code or data: no sentence of any language
# Of two spellings with the same pieces, the later in the alphabet stays: "He" rather than "HE".
_ADD = """INSERT INTO pool VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET text = excluded.text
    WHERE excluded.text > text AND excluded.held_out = held_out"""
# A sentence that several documents have goes to one that is chosen by its content.
_SETTLE_SHARED = """
    CREATE TABLE ranks (document INTEGER PRIMARY KEY, rank INTEGER);
    INSERT INTO ranks SELECT document, sum(key % 1000000007) FROM uses GROUP BY document;
    UPDATE pool SET document = (
        SELECT document FROM uses JOIN ranks USING (document)
        WHERE uses.key = pool.key ORDER BY rank, document LIMIT 1
    ) WHERE key IN (SELECT key FROM uses GROUP BY key HAVING count(*) > 1);
    DROP TABLE ranks;
"""


def seeded_key(data: bytes, seed: int) -> int:
    return xxhash.xxh3_64_intdigest(data, seed) - 2**63


def _sentence_batches(
    records: Iterable[Record], language: str, dropped: Counter[str]
) -> Iterator[list[tuple[str, str]]]:
    batch, size = [], 0
    for record in records:
        for start in range(0, len(record.text), MAX_TEXT_CHARACTERS):
            for sentence in split_sentences(record.text[start:][:MAX_TEXT_CHARACTERS], language):
                if len(sentence.text) > MAX_SENTENCE_CHARACTERS:
                    dropped["too long"] += 1
                elif sentence.text.startswith("= ") and sentence.text.endswith(" ="):
                    dropped["heading"] += 1
                else:
                    batch.append((sentence.text, record.document))
                    if (size := size + len(sentence.text)) > CHARACTERS_PER_BATCH:
                        yield batch
                        batch, size = [], 0
    yield batch


class SentencePool:
    """Keyed by a seeded hash of the word pieces: equal keys are duplicates, and reading in key
    order is a shuffle that does not depend on the order of the input."""

    def __init__(self, database: sqlite3.Connection, seed: int) -> None:
        self.database, self.seed = database, seed
        self.dropped: Counter[str] = Counter()
        database.executescript(
            "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-200000;"
            "CREATE TABLE pool (key INTEGER PRIMARY KEY, document INTEGER, held_out, text, pieces);"
            "CREATE TABLE uses (key INTEGER, document INTEGER, PRIMARY KEY (key, document))"
            " WITHOUT ROWID;"
        )

    def add(
        self,
        records: Iterable[Record],
        tokenizer: PieceTokenizer,
        language: str,
        window: tuple[int, int | None],
        held_out: bool = False,
    ) -> int:
        """Add the new sentences whose number of pieces is in `window`; returns how many."""
        progress, before, read = Progress("sentences read"), self._size(), 0
        for batch in _sentence_batches(records, language, self.dropped):
            pieces = tokenizer.encode([text for text, _ in batch])
            data, rows = pieces.ids.tobytes(), []
            places = zip(pieces.starts.tolist(), pieces.lengths.tolist(), strict=True)
            for (text, document), (start, length) in zip(batch, places, strict=True):
                if length < window[0] or length > (window[1] or length):
                    self.dropped["too short" if length < window[0] else "too long"] += 1
                    continue
                ids = data[4 * start : 4 * (start + length)]
                rows.append((seeded_key(ids, self.seed), _hash(document), held_out, text, ids))
            rows.sort(key=lambda row: row[0])
            self.database.executemany(_ADD, rows)
            if not held_out:
                uses = (row[:2] for row in rows)
                self.database.executemany("INSERT OR IGNORE INTO uses VALUES (?, ?)", uses)
            read += len(rows)
            progress.advance(len(batch))
        self.database.executescript(_SETTLE_SHARED)
        added = self._size() - before
        self.dropped["duplicate"] += read - added
        return added

    def _size(self) -> int:
        return self.database.execute("SELECT count(*) FROM pool").fetchone()[0]

    def documents(self) -> Iterator[tuple[int, int]]:
        """Each document and its number of sentences, in a seeded order that follows from the
        text alone, so that moving or renaming files changes no split."""
        query = "SELECT document, count(*) FROM pool GROUP BY document"
        return self.database.execute(f"{query} ORDER BY min(key) % 1000003, min(key)")

    def shuffled(self) -> Iterator[tuple[int, bool, str, np.ndarray]]:
        query = "SELECT document, held_out, text, pieces FROM pool ORDER BY key"
        for document, held_out, text, ids in self.database.execute(query):
            yield document, held_out, text, np.frombuffer(ids, np.int32)


def _hash(document: str) -> int:
    return seeded_key(document.encode(errors="backslashreplace"), 0)


@contextmanager
def sentence_pool(beside: Path, seed: int) -> Iterator[SentencePool]:
    path = beside.with_name(f".{beside.name}.pool")
    path.unlink(missing_ok=True)  # a killed run's
    try:
        with closing(sqlite3.connect(path)) as database:
            yield SentencePool(database, seed)
    finally:
        path.unlink(missing_ok=True)
