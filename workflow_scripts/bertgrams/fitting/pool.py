"""Distinct sentences in a seeded random order, kept on disk so that memory stays flat."""

import re
import sqlite3
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import xxhash

from bertgrams.progress import Progress, say_once
from bertgrams.readers.records import Record
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.sentences import MAX_TEXT_CHARACTERS, split_sentences

CHARACTERS_PER_BATCH = 500_000
MAX_SENTENCE_CHARACTERS = 20_000  # a table, code or data: no sentence of any language
SENTENCES_PER_DOCUMENT = 8  # texts that average this many are documents, not paragraphs
MAX_OPEN_DOCUMENTS = 100_000  # whose rows may be mixed with each other's
_SCHEMA = """
    PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-200000;
    CREATE TABLE pool (key INTEGER PRIMARY KEY, held_out, wanted, text, pieces);
    CREATE TABLE uses (
        family INTEGER, document INTEGER, position, key, held_out, PRIMARY KEY (family, document)
    ) WITHOUT ROWID;
"""
# Of two spellings with the same pieces, the later in the alphabet stays: "He" rather than "HE".
_ADD = """INSERT INTO pool VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET text = excluded.text
    WHERE excluded.text > text AND excluded.held_out = held_out"""
_USE = "INSERT OR IGNORE INTO uses VALUES (?, ?, ?, ?, ?)"
_SELECT = "SELECT pool.key, document, position, pool.held_out, text, pieces FROM"
# A family lives at its first use in one document, which is chosen by its content. Held-out text
# gives way to the corpus. SQLite takes the other columns from the row that has the minimum.
_SETTLE = """
    CREATE TABLE ranks (document INTEGER PRIMARY KEY, rank INTEGER);
    INSERT INTO ranks
        SELECT document, sum(key % 1000000007) + (held_out << 61) FROM uses GROUP BY document;
    CREATE TABLE homes (family INTEGER PRIMARY KEY, document, position, key, held_out, rank);
    INSERT INTO homes SELECT family, document, position, key, held_out, min(rank)
        FROM uses JOIN ranks USING (document) GROUP BY family;
    CREATE INDEX places ON homes (document, position);
    DELETE FROM pool
        WHERE held_out AND NOT (SELECT held_out FROM homes WHERE family = pool.key >> 16);
    DROP TABLE uses;
"""


class Pooled(NamedTuple):
    key: int
    document: int
    position: int  # in the document
    held_out: bool
    text: str
    pieces: bytes

    @property
    def family(self) -> int:
        return self.key >> 16

    @property
    def ids(self) -> np.ndarray:
        return np.frombuffer(self.pieces, np.int32)


class Span(NamedTuple):
    """Consecutive sentences of one document, from position `start` up to `stop`."""

    document: int
    start: int
    stop: int
    sentences: int  # distinct ones


def seeded_key(data: bytes, seed: int) -> int:
    return xxhash.xxh3_64_intdigest(data, seed) - 2**63


def _key(text: str, pieces: bytes, seed: int) -> int:
    """Its first 48 bits are the family: sentences that differ only in case, spacing and marks."""
    letters = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text.casefold())) or text
    return seeded_key(letters.encode(), seed) >> 16 << 16 | seeded_key(pieces, seed) & 0xFFFF


def _with_documents(records: Iterable[Record], language: str) -> Iterator[tuple[str, str]]:
    """Rows that name no document are each their own if they are long, and else all one."""
    for source, group in groupby(records, lambda record: record.source):
        head = list(islice(group, 100))
        sizes = [len(split_sentences(r.text[:5000], language)) for r in head if not r.document]
        whole = sum(sizes) >= SENTENCES_PER_DOCUMENT * np.count_nonzero(sizes)
        if whole and any(sizes):
            say_once(
                "documents", "%s: each text is long, so it counts as a document", source or "corpus"
            )
        for number, record in enumerate(chain(head, group)):
            yield record.text, record.document or f"{source}:{number if whole else ''}"


def sentence_batches(
    records: Iterable[Record], language: str, dropped: Counter[str]
) -> Iterator[list[tuple[str, str]]]:
    batch, size = [], 0
    for text, document in _with_documents(records, language):
        for start in range(0, len(text), MAX_TEXT_CHARACTERS):
            for sentence in split_sentences(text[start : start + MAX_TEXT_CHARACTERS], language):
                if len(sentence.text) > MAX_SENTENCE_CHARACTERS:
                    dropped["too long"] += 1
                elif sentence.text.startswith("= ") and sentence.text.endswith(" ="):
                    dropped["heading"] += 1
                else:
                    batch.append((sentence.text, document))
                    if (size := size + len(sentence.text)) > CHARACTERS_PER_BATCH:
                        yield batch
                        batch, size = [], 0
    yield batch


class SentencePool:
    """Keyed by a seeded hash: equal keys are duplicates, near-duplicates are neighbours, and
    reading in key order is a shuffle that does not depend on the order of the input."""

    def __init__(self, database: sqlite3.Connection, seed: int) -> None:
        self.database, self.seed, self._read = database, seed, 0
        self.dropped: Counter[str] = Counter()
        database.executescript(_SCHEMA)

    def add(
        self,
        records: Iterable[Record],
        tokenizer: PieceTokenizer,
        language: str,
        window: tuple[int, int | None],
        held_out: bool = False,
    ) -> None:
        """Sentences whose number of pieces is outside `window` are kept only for `passage`."""
        progress = Progress("sentences read")
        positions: dict[int, int] = {}
        for batch in sentence_batches(records, language, self.dropped):
            pieces = tokenizer.encode([text for text, _ in batch])
            data, rows, uses = pieces.ids.tobytes(), [], []
            places = zip(pieces.starts.tolist(), pieces.lengths.tolist(), strict=True)
            for (text, name), (start, length) in zip(batch, places, strict=True):
                if wanted := window[0] <= length <= (window[1] or length):
                    self._read += 1
                else:
                    self.dropped["too short" if length < window[0] else "too long"] += 1
                if not length:
                    continue
                ids, document = data[4 * start : 4 * (start + length)], _hash(f"{held_out}{name}")
                key, position = _key(text, ids, self.seed), positions.pop(document, 0)
                positions[document] = position + 1
                rows.append((key, held_out, wanted, text, ids))
                uses.append((key >> 16, document, position, key, held_out))
            for document in list(positions)[:-MAX_OPEN_DOCUMENTS]:  # the longest unused
                del positions[document]
            for statement, values in (_ADD, rows), (_USE, uses):
                self.database.executemany(statement, sorted(values, key=lambda row: row[0]))
            progress.advance(len(batch))

    def settle(self) -> tuple[int, int]:
        """After the last `add`. Returns how many sentences are wanted: own, and held out."""
        self.database.executescript(_SETTLE)
        query = "SELECT count(*), total(held_out) FROM pool WHERE wanted"
        total, held_out = self.database.execute(query).fetchone()
        self.dropped["duplicate"] = self._read - total
        return total - int(held_out), int(held_out)

    def documents(self) -> Iterator[tuple[int, int]]:
        """Each document and its number of wanted sentences, in another order than `spans`."""
        return self.database.execute(
            "SELECT document, count(*) FROM pool CROSS JOIN homes ON family = pool.key >> 16 "
            "WHERE wanted GROUP BY document ORDER BY min(family) % 999983, min(family)"
        )

    def spans(self, length: int, held_out: bool) -> Iterator[Span]:
        """The documents cut to this length, in a seeded order that follows from the text alone,
        so that moving or renaming files changes nothing."""
        query = (
            "SELECT document, position / :n * :n AS start, max(position) + 1, count(*) FROM homes "
            "WHERE held_out = :held_out GROUP BY document, start "
            "ORDER BY min(family) % 1000003, min(family)"
        )
        return map(Span._make, self.database.execute(query, {"n": length, "held_out": held_out}))

    def extent(self, held_out: bool) -> tuple[int, float]:
        """How many families there are, and the mean pieces of a wanted sentence."""
        query = (
            "SELECT (SELECT count(*) FROM homes WHERE held_out = ?), avg(length(pieces)) / 4 "
            "FROM pool WHERE wanted"
        )
        return self.database.execute(query, [held_out]).fetchone()

    def shuffled(self) -> Iterator[Pooled]:
        """The wanted sentences."""
        query = f"{_SELECT} pool CROSS JOIN homes ON family = pool.key >> 16 WHERE wanted"
        return map(Pooled._make, self.database.execute(f"{query} ORDER BY pool.key"))

    def passage(self, span: Span) -> list[Pooled]:
        """The span's sentences of every length in their order, one of each family."""
        query = f"{_SELECT} homes CROSS JOIN pool USING (key) WHERE document = ? AND position >= ?"
        found = self.database.execute(f"{query} AND position < ? ORDER BY position", span[:3])
        return [*map(Pooled._make, found)]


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
