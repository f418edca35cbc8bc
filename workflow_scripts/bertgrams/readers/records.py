"""What every reader yields, and which of a table's columns holds the text."""

import os
import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bertgrams.errors import BertgramsError
from bertgrams.progress import say_once
from bertgrams.text.chat import assistant_text, is_chat
from bertgrams.text.normalise import Normalised

if TYPE_CHECKING:
    from bertgrams.settings import Reading

TEXT_COLUMNS = ("text", "sentence", "content", "body", "paragraph", "completion")
CHAT_COLUMNS = ("messages", "conversation", "conversations")
_ID = re.compile(r"(?i:(^|[_ -])(uu)?id)$|[a-z]Id$")
DOCUMENT_COLUMNS = ("document", "document_id", "doc_id", "doc", "book")


class Record(NamedTuple):
    """One row of a file."""

    text: str  # without any markup
    document: str = ""  # where the file or a column says so
    source: str = ""
    row: int = 0  # its first line, or its place among a table's rows, from 1
    cells: Mapping[str, Any] = frozendict()  # all of its columns, if it is a table's
    column: str | None = None  # the one of those that is the text and nothing more
    marked_up: tuple[str, Normalised] | None = None  # its lines, and where `text` is in them
    blank_line: bool = False  # of a plain text file, where it may be only spacing
    line_starts: Sequence[int] = ()  # where the text as given goes on to another line of the file

    def place(self, offset: int) -> tuple[int, int]:
        """A character's line and column, from 1. In a table, its row and its place in the text."""
        later = bisect_right(self.line_starts, offset)
        return self.row + later, offset + 1 - (self.line_starts[later - 1] if later else 0)

    @property
    def fields(self) -> dict[str, Any]:
        """Its other columns."""
        return {name: value for name, value in self.cells.items() if name != self.column}


def line_starts(text: str) -> list[int]:
    return [found.end() for found in re.finditer("\n", text)]


class Columns(NamedTuple):
    text: str
    document: str | None

    def record(self, path: Path, row: int, values: Mapping[str, Any], unit: str = "row") -> Record:
        text, document = values[self.text], values.get(self.document) if self.document else None
        if chat := is_chat(
            text
        ):  # the conversation stays among the fields, since the text is only a part
            if not (text := assistant_text(text)):
                say_once(
                    "no assistant", "%s: %s %d has no words of an assistant's", path, unit, row
                )
        elif not isinstance(text, str | None):
            raise BertgramsError(
                f"{path}: {unit} {row}: the text is a {type(text).__name__}, not a string"
            )
        named = "" if document is None else f"{os.path.dirname(path)}:{document}"
        return Record(text or "", named, str(path), row, values, None if chat else self.text)


def choose_columns(
    path: Path, names: Sequence[str], textual: Mapping[str, bool], reading: Reading
) -> Columns:
    """`textual` has the columns that may hold text, and whether each holds plain strings."""

    def named(choices: Iterable[str]) -> list[str]:
        return [name for name in names if name.strip().lower() in choices]

    for setting in (reading.column, reading.document_column):
        if setting and not named([setting.strip().lower()]):
            raise BertgramsError(f"{path}: no column '{setting}'; it has {list(names)}")
    documents = named(
        [reading.document_column.lower()] if reading.document_column else DOCUMENT_COLUMNS
    )
    candidates = named([reading.column.strip().lower()] if reading.column else TEXT_COLUMNS)
    chats = [name for name in named(CHAT_COLUMNS) if textual.get(name) is False]
    candidates = (
        candidates or chats or [n for n in textual if n not in documents and not _ID.search(n)]
    )
    if len(candidates) != 1:
        raise BertgramsError(
            f"{path}: cannot tell which column holds the text: {candidates or list(names)}. "
            "Name it with `reading.column` (or --column)."
        )
    (text,) = candidates
    if not reading.column:
        whose = "the assistant's messages in " if text in chats else ""
        say_once(text, "%s: the text is %sthe column %r; --column names another", path, whose, text)
    return Columns(text, next((name for name in documents if name != text), None))
