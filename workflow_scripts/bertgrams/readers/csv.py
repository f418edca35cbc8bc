"""Texts from CSV and TSV."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from bertgrams.errors import BertgramsError
from bertgrams.readers.records import TEXT_COLUMNS, Record, checked_record, choose_columns
from bertgrams.text.sentences import MAX_TEXT_CHARACTERS

if TYPE_CHECKING:
    from bertgrams.settings import Reading

ROWS_INSPECTED = 200
_LONE_QUOTE = re.compile(r'[^\t\n"]"[^\t\n"]')  # inside a cell; a writer that quotes doubles it


def _header(path: Path, head: list[str], reading: "Reading") -> tuple[int, str]:
    """The header's line and the delimiter. Shorter title rows, or `sep=`, may precede it."""
    wanted = {reading.column.strip().lower()} if reading.column else set(TEXT_COLUMNS)
    delimiters = "\t,;|" if ".tsv" in path.name.lower() else ",;\t|"
    widest = dict.fromkeys(delimiters, 0)
    for number, line in enumerate(head):
        for delimiter in "" if line.startswith("sep=") else delimiters:
            cells = [*filter(None, (cell.strip(' "\n').lower() for cell in line.split(delimiter)))]
            if wanted.intersection(cells) and len(cells) > widest[delimiter]:
                return number, delimiter
            widest[delimiter] = max(widest[delimiter], len(cells))
    number = next((n for n, line in enumerate(head) if line.strip()), 0)
    return number, max(delimiters, key=head[number].count)


def csv_records(path: Path, lines: Iterator[str], reading: "Reading") -> Iterator[Record]:
    if not (head := list(islice(lines, ROWS_INSPECTED))):
        return
    skipped, delimiter = _header(path, head, reading)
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
        column, document = choose_columns(path, names, [], reading)
        for cells in reader:
            # In a single column, "" is an empty text, and the header's word may be a text too.
            if not cells or (len(names) > 1 and (cells == names or not "".join(cells).strip())):
                continue
            if "".join(cells[len(names) :]).strip() or len(cells) <= names.index(column):
                raise csv.Error(f"{len(cells)} cells under {len(names)} columns")
            if tabs and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("a quote that opens in one row closes in another")
            row = dict(zip(names, cells, strict=False))
            yield checked_record(path, "", row[column], row.get(document) if document else None)
    except csv.Error as error:
        raise BertgramsError(
            f"{path}: line {skipped + reader.line_num}: {error}. A text that holds {delimiter!r} "
            "or a quote must stand in double quotes, with its own quotes doubled."
        ) from None
