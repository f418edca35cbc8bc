"""One text of a file, and which of a table's columns holds it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from bertgrams.errors import BertgramsError

if TYPE_CHECKING:
    from bertgrams.settings import Reading

TEXT_COLUMNS = ("text", "sentence", "content", "body", "paragraph", "completion")
DOCUMENT_COLUMNS = ("document", "document_id", "doc_id", "doc", "book")


class Record(NamedTuple):
    text: str
    document: str = ""  # where the file or a column says so
    blank_line: bool = False  # of a plain text file, where it may be only spacing
    source: str = ""


def choose_columns(
    path: Path, names: Sequence[str], textual: Sequence[str], reading: "Reading"
) -> tuple[str, str | None]:
    """The text column, and the column that says which document a row is from."""

    def named(choices: Iterable[str]) -> list[str]:
        return [name for name in names if name.strip().lower() in choices]

    for setting in (reading.column, reading.document_column):
        if setting and not named([setting.strip().lower()]):
            raise BertgramsError(f"{path}: no column '{setting}'; it has {list(names)}")
    documents = named(
        [reading.document_column.lower()] if reading.document_column else DOCUMENT_COLUMNS
    )
    candidates = named([reading.column.strip().lower()] if reading.column else TEXT_COLUMNS)
    candidates = candidates or [name for name in textual if name not in documents]
    if len(candidates) != 1:
        raise BertgramsError(
            f"{path}: cannot tell which column holds the text: {candidates or list(names)}. "
            "Name it with `reading.column` (or --column)."
        )
    return candidates[0], next((name for name in documents if name != candidates[0]), None)


def checked_record(path: Path, place: str, text: Any, document: Any) -> Record:
    if not isinstance(text, str | None):
        raise BertgramsError(f"{path}: {place}: the text is a {type(text).__name__}, not a string")
    return Record(
        text or "", "" if document is None else f"{path.parent}:{document}", source=str(path)
    )
