"""Reading DiscoFuse (Geva et al. 2019): its TSV files, or the hub's Parquet copy."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from bertgrams.errors import BertgramsError
from bertgrams.paper.connectives import Clauses
from bertgrams.readers.lines import read_lines
from bertgrams.readers.locations import format_of
from bertgrams.readers.parquet import parquet_rows, readable_parquet
from bertgrams.text.normalise import normalise

COLUMNS = [
    "coherent_first_sentence",
    "incoherent_first_sentence",
    "incoherent_second_sentence",
    "discourse_type",
    "connective_string",
]
INNER_CONNECTIVE = {"SINGLE_CONN_INNER", "SINGLE_S_COORD", "SINGLE_VP_COORD"}


def _check_columns(path: Path, names: Sequence[str]) -> None:
    if missing := [name for name in COLUMNS if name not in names]:
        raise BertgramsError(
            f"{path}: no column {missing[0]}. Give DiscoFuse's own files: Parquet, or unquoted TSV."
        )


def _rows(path: Path, encoding: str) -> Iterator[list[str]]:
    if format_of(path) == "parquet":
        with readable_parquet(path):
            _check_columns(path, pq.read_schema(path).names)
            yield from (
                [row[name] or "" for name in COLUMNS] for row in parquet_rows(path, COLUMNS)
            )
        return
    names: list[str] = []
    for number, line in enumerate(read_lines(path, encoding), 1):
        cells = [cell.strip() for cell in line.split("\t")]  # nothing is quoted: a quote is text
        if not any(cells):
            continue
        if not names:
            _check_columns(path, names := [cell.lower() for cell in cells])
        elif any(cells[len(names) :]) or len(cells) <= max(map(names.index, COLUMNS)):
            raise BertgramsError(f"{path}: line {number}: {len(cells)} cells, {len(names)} columns")
        else:
            yield [cells[names.index(name)] for name in COLUMNS]


def align(sentence: str, first: str, second: str, connective: str) -> Clauses | None:
    """The connective may occur twice: take the use that best parts the two unfused sentences."""
    words, wanted = sentence.split(), connective.split()
    lower, size = [word.lower() for word in words], len(wanted)
    places = [n for n in range(1, len(words) - size) if wanted and lower[n : n + size] == wanted]
    if not places:
        return None
    left, right = set(first.lower().split()), set(second.lower().split())

    def agreement(n: int) -> int:
        return len(left & set(lower[:n])) + len(right & set(lower[n + size :]))

    at = max(places, key=agreement)
    parts = [normalise(" ".join(p)).text for p in (words[:at], wanted, words[at + size :])]
    return Clauses(parts[0], " " * parts[1][0].isalpha() + parts[1], f" {parts[2]}")


def read_discofuse(files: Iterable[Path], encoding: str) -> Iterator[Clauses]:
    for path in files:
        for sentence, first, second, kind, connective in _rows(path, encoding):
            inner = kind.removesuffix("_ANAPHORA") in INNER_CONNECTIVE
            if inner and (clauses := align(sentence, first, second, connective)):
                yield clauses
