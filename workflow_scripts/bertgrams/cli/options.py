"""What the commands' options open: an index, files of text, and a format to write in."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from bertgrams.errors import BertgramsError
from bertgrams.progress import say_once
from bertgrams.readers.files import read_records
from bertgrams.readers.lines import STANDARD_INPUT
from bertgrams.readers.locations import corpus_files
from bertgrams.readers.records import Record
from bertgrams.settings import Settings, load_settings, without_none
lazy from bertgrams.scoring.scorer import Scorer


def reading_options(args: Namespace) -> dict[str, Any]:
    names = "column", "encoding", "layout", "language"
    return without_none(
        {name: getattr(args, name, None) for name in names}
        | {"format": getattr(args, "input_format", None)}
    )


def settings_of(args: Namespace) -> Settings:
    return load_settings(given(args, "device", "precision") | {"reading": reading_options(args)})


def open_scorer(args: Namespace) -> Scorer:
    settings = settings_of(args)
    return Scorer.load(args.index, settings.device, settings.precision, args.encoder)


def is_open_as(stream: IO[str], path: Path) -> bool:
    with suppress(OSError, ValueError):  # no such file, or a stream with none behind it
        return path.is_file() and os.path.samestat(os.fstat(stream.fileno()), path.stat())
    return False


def input_files(locations: Sequence[str]) -> list[Path]:
    """Without this command's own output, which it would read for ever. A file that is empty now
    has no rows, and may be that output too, by way of `tee`."""
    files, own = [], []
    for name in locations:
        for path in [STANDARD_INPUT] if name == "-" else corpus_files(name):
            if is_open_as(sys.stdout, path) or is_open_as(sys.stderr, path):
                say_once(path, "%s: passed over, since this command writes to it", path)
                own.append(path)
            elif path.is_file() and not path.stat().st_size and path.suffix != ".parquet":
                say_once(path, "%s: is empty", path)
            else:
                files.append(path)
    if own and not files:
        raise BertgramsError(f"{own[0]} is both the input and the output")
    return files


def open_records(locations: Sequence[str], args: Namespace) -> Iterator[Record]:
    """Paths are checked at once, and read later."""
    return read_records(input_files(locations), settings_of(args).reading)


def output_format(args: Namespace) -> str:
    return args.format or ("table" if sys.stdout.isatty() else args.piped)


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that were given, as settings."""
    return without_none({name: getattr(args, name) for name in names})
