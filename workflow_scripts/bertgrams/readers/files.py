"""Streaming the texts out of any file that can be read."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from bertgrams.errors import BertgramsError
from bertgrams.progress import say_once
from bertgrams.readers.csv import csv_records, is_header
from bertgrams.readers.jsonl import jsonl_records
from bertgrams.readers.lines import Overlong, read_lines
from bertgrams.readers.locations import corpus_files, format_of
from bertgrams.readers.markdown import markdown_records
from bertgrams.readers.parquet import parquet_records
from bertgrams.readers.plain import plain_records
from bertgrams.readers.records import Record

if TYPE_CHECKING:
    from bertgrams.settings import Reading


_READERS = {
    "text": plain_records,
    "markdown": markdown_records,
    "csv": csv_records,
    "jsonl": jsonl_records,
}
_MARKUP = {
    "HTML or XML": re.compile(r"\s*<(!doctype\s|html[\s>]|\?xml\s)", re.IGNORECASE),
    "subtitles": re.compile(r"WEBVTT|\d+\s*\n[\d:,.]+ --> "),
    "RTF": re.compile(r"\{\\rtf"),
}


def _by_content(path: Path, kind: str | None, head: str, reading: Reading) -> str:
    """For `.txt`, which programs use for much besides prose, and for a name that says nothing."""
    for name, pattern in _MARKUP.items():
        if pattern.match(head):
            raise BertgramsError(
                f"{path} holds {name}, whose markup would be scored as prose. Convert it to plain "
                "text, or read it as it is with `reading.format: text` (or --input-format text)."
            )
    if kind is None and re.match(r'\s*(\[\s*)?\{\s*"|\s*\[\s*"', head):
        say_once("jsonl", "%s: read as JSON Lines", path)
        return "jsonl"
    table = is_header(head.partition("\n")[0], reading)
    if reading.column and (table or kind is None):
        return "csv"
    if table:
        raise BertgramsError(
            f"{path} looks like a table. Name its column with `reading.column` (or --column), or "
            "read its lines as they are with `reading.format: text` (or --input-format text)."
        )
    if reading.column:
        say_once("no columns", "%s: has no column %r; read as plain text", path, reading.column)
    return "text"


def _records(path: Path, kind: str | None, reading: Reading, corpus: bool) -> Iterator[Record]:
    if kind == "parquet":
        return parquet_records(path, reading, fields=not corpus)
    overlong: Overlong = "refuse" if not corpus else "skip" if kind in ("csv", "jsonl") else "cut"
    lines = read_lines(path, reading.encoding, overlong)
    if kind is None or (kind == "text" and reading.format == "auto"):
        head = list(islice(lines, 3))
        kind, lines = _by_content(path, kind, "".join(head), reading), chain(head, lines)
    return _READERS[kind](path, lines, reading)


def stated_format(path: Path, reading: Reading) -> str | None:
    return format_of(path) if reading.format == "auto" else reading.format


def read_records(files: Iterable[Path], reading: Reading, corpus: bool = False) -> Iterator[Record]:
    """Every row of the files, in order. In a `corpus`, an enormous line does not end the read."""
    for path, kind in [(path, stated_format(path, reading)) for path in files]:
        yield from _records(path, kind, reading, corpus)


def read_corpus(locations: str | Sequence[str], reading: Reading) -> Iterator[Record]:
    return read_records(corpus_files(locations), reading, corpus=True)
