"""Writing tables and text files that are safe to open in a spreadsheet or a terminal."""

import base64
import csv
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

from bertgrams.storage import atomic

Row = Mapping[str, Any]
_NUMBER = re.compile(r"[+-]\d*[.,]?\d+([eE][+-]?\d+)?")
_CONTROL = re.compile("[\ud800-\udfff\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal."""
    return _CONTROL.sub("\ufffd", text)


def shortened(text: str, width: int) -> str:
    """On one line, of at most so many characters."""
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"


def json_value(value: Any) -> Any:
    """Whatever a table held, as strict JSON: bytes in base 64, dates and the like as text."""
    if isinstance(value, Mapping):
        return {str(key): json_value(own) for key, own in value.items()}
    if isinstance(value, list | tuple):
        return [*map(json_value, value)]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value if isinstance(value, str | int | None) else str(value)


def is_formula(text: str) -> bool:
    """Whether a spreadsheet would run it. A signed number is only a number."""
    return text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if value != value else f"{value:.6g}"
    if isinstance(value, str):
        return "'" * is_formula(value) + printable(value)
    return value


def dump_csv(file: IO[str], rows: Iterable[Row], columns: Sequence[str]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_cell, columns))
    writer.writerows([_cell(row.get(column)) for column in columns] for row in rows)


def write_csv(path: Path, rows: Sequence[Row], columns: Sequence[str] = ()) -> None:
    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    with atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        dump_csv(file, rows, columns)


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with atomic(path) as partial:
        partial.write_text("".join(f"{line}\n" for line in lines), "utf-8")
