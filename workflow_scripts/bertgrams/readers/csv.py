"""Texts from CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING

from bertgrams.errors import BertgramsError
from bertgrams.progress import say_once
from bertgrams.readers.records import TEXT_COLUMNS, Record, choose_columns
from bertgrams.text.sentences import MAX_TEXT_CHARACTERS

if TYPE_CHECKING:
    from bertgrams.settings import Reading

ROWS_INSPECTED = 200
DELIMITERS = ",;\t|"
_LONE_QUOTE = re.compile(r'[^\t\n"]"[^\t\n"]')  # inside a cell; a writer that quotes doubles it


def _cells(line: str, delimiter: str) -> list[str]:
    return [cell.strip(' "\n').lower() for cell in line.split(delimiter)]


def _wanted(reading: Reading) -> set[str]:
    return {reading.column.strip().lower()} if reading.column else set(TEXT_COLUMNS)


def is_header(line: str, reading: Reading) -> bool:
    """Whether a line of a `.txt` file is a table's header, as a spreadsheet saves one."""
    if reading.column:
        return "\t" in line.strip() or any(
            _wanted(reading) & {*_cells(line, d)} for d in DELIMITERS
        )
    return "\t" in line and bool(_wanted(reading) & {*_cells(line, "\t")})


def _header(path: Path, head: list[str], reading: Reading) -> tuple[int, str]:
    """The header's line and the delimiter. Only `sep=`, or titles in the first cell, precede it:
    a row under anything wider is data, even if one of its cells says `text`."""
    delimiters = DELIMITERS if ".csv" in path.name.lower() else "\t,;|"
    widest = dict.fromkeys(delimiters, 0)
    for number, line in enumerate(head):
        for delimiter in "" if line.startswith("sep=") else delimiters:
            cells = _cells(line, delimiter)
            width = max((n for n, cell in enumerate(cells, 1) if cell), default=0)
            titled = widest[delimiter] <= 1 or reading.column
            if _wanted(reading) & {*cells} and width > widest[delimiter] and titled:
                return number, delimiter
            widest[delimiter] = max(widest[delimiter], 1 if _is_title(line) else width)
    number = next((n for n, line in enumerate(head) if line.strip()), 0)
    return number, max(delimiters, key=head[number].count)


def _is_title(line: str) -> bool:
    return bool(re.fullmatch(r'"[^"]*"[,;\t|]*\n?', line))


def _distinct(names: list[str]) -> list[str]:
    """A name that comes again gets its column's number, so that no column is lost."""
    first = {name: n for n, name in reversed([*enumerate(names)])}
    return [name if first[name] == n else f"{name}.{n + 1}" for n, name in enumerate(names)]


def csv_records(path: Path, lines: Iterator[str], reading: Reading) -> Iterator[Record]:
    head = list(islice(lines, ROWS_INSPECTED))
    if not "".join(head).strip():
        return
    skipped, delimiter = _header(path, head, reading)
    if "".join(head[:skipped]).strip():
        say_once(("header", skipped), "%s: the header is line %d", path, skipped + 1)
    tabs = delimiter == "\t"
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    reader = csv.reader(
        chain(head[skipped:], lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_NONE
        if tabs and any(map(_LONE_QUOTE.search, head[skipped:]))
        else csv.QUOTE_MINIMAL,
        strict=True,
        skipinitialspace=not tabs,
    )
    try:
        names = next(reader)
        # An unknown name may be the first text of a file with no header, so it is never guessed.
        columns, keys = choose_columns(path, names, {}, reading), _distinct(names)
        # An empty line is an empty text in a single column, and no row at all among several.
        rows = (cells for cells in reader if cells or len(names) == 1)
        for row, cells in enumerate(rows, 1):
            if cells == names and len(names) > 1:
                say_once("repeated header", "%s: row %d repeats the header; passed over", path, row)
                continue
            short = len(cells) <= names.index(columns.text)
            if "".join(cells if short else cells[len(names) :]).strip():
                raise csv.Error(f"{len(cells)} cells under {len(names)} columns")
            if tabs and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("a quote that opens in one row closes in another")
            yield columns.record(path, row, dict(zip(keys, chain(cells, repeat("")), strict=False)))
    except csv.Error as error:
        raise BertgramsError(
            f"{path}: line {skipped + reader.line_num}: {error}. A text that holds {delimiter!r} "
            "or a quote must stand in double quotes, with its own quotes doubled."
        ) from None
