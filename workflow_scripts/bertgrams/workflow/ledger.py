"""Each job notes the files that it writes, so that cleaning up removes those and nothing else."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from bertgrams.storage import partial_path


def ledger_of(log_file: Path) -> Path:
    """It is also the job's lock."""
    return log_file.with_name(f".{log_file.name}.lock")


def note_outputs(ledger: BinaryIO, outputs: Iterable[str | list[str]]) -> None:
    names = [name for own in outputs for name in ([own] if isinstance(own, str) else own)]
    ledger.write(json.dumps(names).encode() + b"\n")


def files_made(folder: Path) -> Iterator[Path]:
    """Of every job that has run in the folder, with any settings. Some may be gone already."""
    for ledger in folder.glob("results/logs/.*.log.lock"):
        for line in ledger.read_bytes().splitlines():
            for path in (folder / name for name in json.loads(line)):
                yield from (path, partial_path(path))
        job = ledger.name.removeprefix(".").removesuffix(".log.lock")
        yield from (
            ledger.with_name(f"{job}.log"),
            folder / f"results/benchmarks/{job}.tsv",
            ledger,
        )
