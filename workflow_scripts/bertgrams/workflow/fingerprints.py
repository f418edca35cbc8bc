"""Fingerprints of the code and the data that a stage depends on, by content."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from bertgrams.storage import checksum, fingerprint
from bertgrams.workflow.home import PACKAGE

MAX_BYTES_HASHED = 256 << 20
# These cannot change a result: settings are tracked by value, and the rest only report or launch.
_UNTRACKED = {"settings", "progress", "errors", "workflow.job"}
_IMPORT = re.compile(r"^\s*from bertgrams\.([\w.]+) import (.*)", re.MULTILINE)
# A line may end with this mark when no stage ever takes that import.
_NOT_IN_STAGES = "# not used by any stage"


@cache
def _imports(file: Path) -> list[Path]:
    found = _IMPORT.findall(file.read_text("utf-8"))
    names = [name for name, rest in found if name not in _UNTRACKED and _NOT_IN_STAGES not in rest]
    return [PACKAGE / f"{name.replace('.', '/')}.py" for name in names]


def code_files(script: Path) -> set[Path]:
    """The script, the library modules that it imports directly or not, and their templates."""
    found, pending = set(), [script]
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += _imports(file)
    return found | {page for file in found if (page := file.with_suffix(".html")).exists()}


@cache
def code_fingerprint(script: Path) -> str:
    return fingerprint(sorted(map(checksum, code_files(script))))


def data_fingerprint(files: Iterable[Path]) -> str:
    """By content; by size and time where there is too much to read at every start."""
    stats = [(file, file.stat()) for file in files]
    if sum(stat.st_size for _, stat in stats) <= MAX_BYTES_HASHED:
        return fingerprint([(file.suffixes, checksum(file)) for file, _ in stats])
    return fingerprint([(file.name, stat.st_size, stat.st_mtime_ns) for file, stat in stats])


def model_fingerprint(name: str) -> str:
    """A model in a folder can change under the same name; one from the hub is pinned."""
    folder = Path(name).expanduser()
    return (
        data_fingerprint(sorted(f for f in folder.glob("*") if f.is_file()))
        if folder.is_dir()
        else ""
    )
