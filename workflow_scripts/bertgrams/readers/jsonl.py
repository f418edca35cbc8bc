"""Texts from JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bertgrams.errors import BertgramsError
from bertgrams.readers.records import Columns, Record, choose_columns
from bertgrams.text.chat import is_chat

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
            if line.lstrip().startswith("["):
                raise _one_array(path) from None
            raise BertgramsError(f"{path}: line {number} is not one JSON value: {error}") from None
        yield number, row


def _one_array(path: Path) -> BertgramsError:
    return BertgramsError(
        f"{path} is a JSON array, but JSON Lines is needed: one value on each line. "
        "`jq -c '.[]'` converts it."
    )


def jsonl_records(path: Path, lines: Iterable[str], reading: Reading) -> Iterator[Record]:
    columns, bare = None, Columns("", None)
    names: dict[str, Any] = {}
    for number, row in _values(path, lines):
        if not isinstance(row, dict):
            if isinstance(row, list) and not (row and is_chat(row)):
                raise _one_array(path)
            yield bare.record(path, number, {"": row}, "line")._replace(cells={})
            continue
        # A new key, or one that has only been null, may be a better candidate.
        if not columns or any(
            k not in names or (names[k] is None and v is not None) for k, v in row.items()
        ):
            names |= {k: v for k, v in row.items() if v is not None or k not in names}
            maybe = {k: v for k, v in names.items() if isinstance(v, str | list | dict)}
            textual = {name: isinstance(value, str) for name, value in maybe.items()}
            chosen = choose_columns(path, list(names), textual, reading)
            if columns and columns.text != chosen.text:
                raise BertgramsError(
                    f"{path}: line {number} has '{chosen.text}'; earlier lines do not"
                )
            columns = chosen
        if columns.text not in row:
            raise BertgramsError(
                f"{path}: line {number} has no '{columns.text}'; it has {list(row)}"
            )
        yield columns.record(path, number, row, "line")
