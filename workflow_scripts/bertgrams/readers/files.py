"""Streaming the texts out of any file that can be read."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from bertgrams.readers.csv import csv_records
from bertgrams.readers.jsonl import jsonl_records
from bertgrams.readers.lines import Overlong, read_lines
from bertgrams.readers.locations import corpus_files, format_of
from bertgrams.readers.parquet import parquet_records
from bertgrams.readers.records import Record
from bertgrams.text.layout import paragraphs

if TYPE_CHECKING:
    from bertgrams.settings import Reading


def _text_records(path: Path, lines: Iterator[str], reading: "Reading") -> Iterator[Record]:
    name = str(path)
    for text in paragraphs(lines, reading.layout):
        # Joined now, while the whole file shows its layout: one paragraph alone may not.
        yield Record(text.rstrip("\n").replace("\n", " "), name, text.isspace())


def _records(path: Path, kind: str | None, reading: "Reading", corpus: bool) -> Iterator[Record]:
    if kind == "parquet":
        return parquet_records(path, reading)
    overlong: Overlong = "refuse" if not corpus else "cut" if kind in ("text", None) else "skip"
    lines = read_lines(path, reading.encoding, overlong)
    if kind is None:  # a pipe, or a name that says nothing
        first = "".join(islice(lines, 1))
        kind = "jsonl" if first.startswith('{"') else "csv" if reading.column else "text"
        lines = chain(filter(None, [first]), lines)
    readers = {"text": _text_records, "csv": csv_records, "jsonl": jsonl_records}
    return readers[kind](path, lines, reading)


def read_records(
    files: Iterable[Path], reading: "Reading", corpus: bool = False
) -> Iterator[Record]:
    """Every text of the files, in order. In a `corpus`, an enormous line does not end the read."""
    for path, kind in [(path, format_of(path)) for path in files]:
        yield from _records(path, kind, reading, corpus)


def read_corpus(locations: str | Sequence[str], reading: "Reading") -> Iterator[Record]:
    return read_records(corpus_files(locations), reading, corpus=True)
