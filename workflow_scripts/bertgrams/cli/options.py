"""What `score`, `explain` and `evaluate` open: an index, and files of text."""

import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bertgrams.readers.files import read_records
from bertgrams.readers.lines import STANDARD_INPUT
from bertgrams.readers.locations import corpus_files
from bertgrams.readers.records import Record
from bertgrams.settings import Settings, load_settings, without_none

if TYPE_CHECKING:
    from bertgrams.scoring.scorer import Scorer


def settings_of(args: Namespace) -> Settings:
    reading = {name: getattr(args, name, None) for name in ("column", "encoding", "layout")}
    hardware = without_none({"device": args.device, "precision": args.precision})
    return load_settings(hardware | {"reading": without_none(reading)})


def open_scorer(args: Namespace) -> "Scorer":
    from bertgrams.scoring.scorer import Scorer  # after the paths are checked: torch takes seconds

    settings = settings_of(args)
    return Scorer.load(args.index, settings.device, settings.precision, args.encoder)


def _without_final_blanks(records: Iterator[Record]) -> Iterator[Record]:
    held = 0
    for record in records:
        if record.blank_line:
            held += 1
            continue
        yield from (Record("", blank_line=True) for _ in range(held))
        yield record
        held = 0


def open_records(
    locations: Sequence[str], args: Namespace, final_blanks: bool = False
) -> Iterator[Record]:
    """Paths are checked at once, and read later. A blank line keeps its place among others."""
    found: list[list[Path]] = [
        [STANDARD_INPUT] if name == "-" else corpus_files(name) for name in locations
    ]
    reading = settings_of(args).reading
    return (
        record
        for files in found
        for file in files
        for record in (iter if final_blanks else _without_final_blanks)(
            read_records([file], reading)
        )
    )


def output_format(args: Namespace) -> str:
    return args.format or ("table" if sys.stdout.isatty() else args.piped)
