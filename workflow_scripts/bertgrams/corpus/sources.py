"""Streaming the texts out of plain text, CSV, JSON Lines and Parquet files."""

import csv
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.corpus.layout import paragraphs
from bertgrams.corpus.lines import expansion_limit, read_lines, too_compressed
from bertgrams.corpus.locations import format_of
from bertgrams.corpus.sentences import MAX_TEXT_CHARACTERS
from bertgrams.errors import BertgramsError

if TYPE_CHECKING:
    from bertgrams.settings import Reading

TEXT_COLUMNS = ("text", "sentence", "content", "body", "paragraph", "completion")
DOCUMENT_COLUMNS = ("document", "document_id", "doc_id", "doc", "book")
ROWS_INSPECTED = 20
MAX_JSON_DEPTH = 100


class Record(NamedTuple):
    text: str
    document: str = ""
    blank_line: bool = False  # of a plain text file, where it may be only spacing


def _choose_columns(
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
    candidates = candidates or list(textual)
    if len(candidates) != 1:
        raise BertgramsError(
            f"{path}: cannot tell which column holds the text: {candidates or list(names)}. "
            "Name it with `reading.column` (or --column)."
        )
    return candidates[0], next((name for name in documents if name != candidates[0]), None)


def _record(path: Path, place: str, text: Any, document: Any) -> Record:
    if not isinstance(text, str | None):
        raise BertgramsError(f"{path}: {place}: the text is a {type(text).__name__}, not a string")
    return Record(text or "", str(path) if document is None else f"{path.parent}:{document}")


def _text_records(path: Path, reading: "Reading", pieces: bool) -> Iterator[Record]:
    name = str(path)
    for text in paragraphs(read_lines(path, reading.encoding, pieces), reading.layout):
        yield Record(text.rstrip("\n"), name, text.isspace())


def _csv_header(path: Path, head: list[str], reading: "Reading") -> tuple[int, str]:
    """The header's line and the delimiter. Title rows, or Excel's `sep=`, may stand above it."""
    wanted = {reading.column.strip().lower()} if reading.column else set(TEXT_COLUMNS)
    delimiters = "\t,;|" if ".tsv" in path.name.lower() else ",;\t|"
    for number, line in enumerate(head):
        for delimiter in delimiters:
            if wanted & {cell.strip(' "\n').lower() for cell in line.split(delimiter)}:
                return number, delimiter
    number = next((n for n, line in enumerate(head) if line.strip()), 0)
    return number, max(delimiters, key=head[number].count)


def _csv_records(path: Path, reading: "Reading", pieces: bool) -> Iterator[Record]:
    lines = read_lines(path, reading.encoding)
    if not (head := list(islice(lines, ROWS_INSPECTED))):
        return
    skipped, delimiter = _csv_header(path, head, reading)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_TEXT_CHARACTERS))
    body = chain(head[skipped:], lines)
    reader = csv.reader(body, delimiter=delimiter, strict=True, skipinitialspace=delimiter != "\t")
    try:
        names = next(reader)
        # An unknown name may be the first text of a file with no header, so it is never guessed.
        column, document = _choose_columns(path, names, [], reading)
        for cells in reader:
            if not any(cell.strip() for cell in cells) or cells == names:
                continue
            if any(cell.strip() for cell in cells[len(names) :]) or len(cells) <= names.index(
                column
            ):
                raise csv.Error(f"{len(cells)} cells under {len(names)} columns")
            row = dict(zip(names, cells, strict=False))
            yield _record(path, "", row[column], row.get(document) if document else None)
    except csv.Error as error:
        raise BertgramsError(
            f"{path}: line {skipped + reader.line_num}: {error}. A text that holds {delimiter!r} "
            "or a quote must stand in double quotes, with its own quotes doubled."
        ) from None


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_JSON_DEPTH):
        nested = (
            v.values() if isinstance(v, dict) else v for v in level if isinstance(v, dict | list)
        )
        if not (level := list(chain.from_iterable(nested))):
            return False
    return True


def json_lines(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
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


def _jsonl_records(path: Path, reading: "Reading", pieces: bool) -> Iterator[Record]:
    column, document = None, None
    for number, row in json_lines(path, reading.encoding):
        if not isinstance(row, dict):
            yield _record(path, f"line {number}", row, None)
            continue
        if column is None:
            textual = [name for name, value in row.items() if isinstance(value, str)]
            column, document = _choose_columns(path, list(row), textual, reading)
        if column not in row:
            raise BertgramsError(f"{path}: line {number} has no '{column}'; it has {list(row)}")
        yield _record(path, f"line {number}", row[column], row.get(document))


def parquet_rows(path: Path, columns: list[str]) -> Iterator[dict[str, Any]]:
    """Rows of the named columns, refused if the file expands beyond the limit."""
    remaining = expansion_limit(path.stat().st_size)
    # Read as dictionaries, so that one huge repeated value is measured before it is multiplied.
    file = pq.ParquetFile(path, read_dictionary=columns, buffer_size=1 << 20, pre_buffer=False)
    if sum(g["total_byte_size"] for g in file.metadata.to_dict()["row_groups"]) > remaining:
        raise too_compressed(path)
    for group in range(file.num_row_groups):
        for batch in file.iter_batches(65536, [group], columns):
            values = [_plain_values(column) for column in batch.columns]
            for cells in zip(*values, strict=True):
                if isinstance(cells[0], str) and (remaining := remaining - len(cells[0])) < 0:
                    raise too_compressed(path)
                yield dict(zip(batch.schema.names, cells, strict=True))


def _plain_values(column: pa.Array) -> list[Any]:
    if not pa.types.is_dictionary(column.type):
        return column.to_pylist()
    used = column.indices.dictionary_encode()
    values = column.dictionary.take(used.dictionary).to_pylist()
    return [None if row is None else values[row] for row in used.indices.to_pylist()]


@contextmanager
def readable_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise BertgramsError(f"{path}: not a readable Parquet file: {error}") from None


def _parquet_records(path: Path, reading: "Reading", pieces: bool) -> Iterator[Record]:
    with readable_parquet(path):
        schema = pq.read_schema(path)
        textual = [field.name for field in schema if "string" in str(field.type)]
        column, document = _choose_columns(path, schema.names, textual, reading)
        for row in parquet_rows(path, [column, document] if document else [column]):
            yield _record(path, f"column '{column}'", row[column], row.get(document or ""))


def read_records(
    files: Iterable[Path], reading: "Reading", pieces: bool = False
) -> Iterator[Record]:
    """Every text of the files, in order. With `pieces`, an enormous line may come in parts."""
    readers = {
        "text": _text_records,
        "csv": _csv_records,
        "jsonl": _jsonl_records,
        "parquet": _parquet_records,
    }
    for path, reader in [(path, readers[format_of(path)]) for path in files]:
        yield from reader(path, reading, pieces)
