"""Texts from JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bertgrams.errors import BertgramsError
from bertgrams.readers.records import Record, checked_record, choose_columns

if TYPE_CHECKING:
    from bertgrams.settings import Reading

MAX_JSON_DEPTH = 100


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        nested = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        if not (level := list(chain.from_iterable(nested))):
            return False
    return True


def _values(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line.lstrip("\ufeff"))
            if line.count("[") + line.count("{") > MAX_JSON_DEPTH and _too_deep(row):
                raise RecursionError
        except RecursionError:
            raise BertgramsError(
                f"{path}: line {number}: nested deeper than the limit of {MAX_JSON_DEPTH}"
            ) from None
        except ValueError as error:
            raise BertgramsError(f"{path}: line {number} is not one JSON value: {error}") from None
        yield number, row


def jsonl_records(path: Path, lines: Iterable[str], reading: "Reading") -> Iterator[Record]:
    column, document = "", None
    names: dict[str, Any] = {}
    for number, row in _values(path, lines):
        if not isinstance(row, dict):
            yield checked_record(path, f"line {number}", row, None)
            continue
        if not column or not row.keys() <= names.keys():  # a new key may be a better candidate
            names |= row
            textual = [name for name, value in names.items() if isinstance(value, str)]
            chosen, document = choose_columns(path, list(names), textual, reading)
            if column not in ("", chosen):
                raise BertgramsError(f"{path}: line {number} has '{chosen}'; earlier lines do not")
            column = chosen
        if column not in row:
            raise BertgramsError(f"{path}: line {number} has no '{column}'; it has {list(row)}")
        yield checked_record(path, f"line {number}", row[column], row.get(document))
