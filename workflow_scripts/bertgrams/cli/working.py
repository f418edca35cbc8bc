"""The working folder in which a command runs the workflow's rules."""

import os
import re
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from bertgrams.errors import BertgramsError
from bertgrams.index.folder import index_files
from bertgrams.locking import LOCK_FILE, claim_folder
from bertgrams.privacy import new_files_masked, privacy_mask
from bertgrams.progress import log
from bertgrams.readers.files import stated_format
from bertgrams.readers.locations import corpus_files, listed
from bertgrams.settings import Settings
from bertgrams.storage import atomic
from bertgrams.workflow.launch import SETTINGS_FILE, build
from bertgrams.workflow.ledger import files_made

_STREAM = re.compile(r"(corpus|held_out|against|pool)\d+")
_SHARD = re.compile(r"\d+\.(texts|rows)\.parquet|sizes\.json|\.snakemake_timestamp")


def configfile_of(args: Namespace) -> Any:
    try:
        return (args.configfile and yaml.safe_load(args.configfile.read_bytes())) or {}
    except yaml.YAMLError as error:
        raise BertgramsError(f"{args.configfile}: not YAML: {error}") from None


def _is_stream(location: str) -> bool:
    return location == "-" or Path(location).is_fifo()


def checked_files(locations: Sequence[str], settings: Settings) -> list[Path]:
    """So that a mistyped path or an unread format fails before anything is made."""
    files = corpus_files([name for name in locations if not _is_stream(name)])
    for file in files:
        stated_format(file, settings.reading)
    return files + [Path("/dev/stdin")] * ("-" in locations)


def lasting_files(locations: str | list[str], work: Path, name: str) -> list[str]:
    """Absolute paths, since the rules run in `work`. A pipe is kept there, to be read again."""
    files: list[str] = []
    for number, location in enumerate(listed(locations)):
        if _is_stream(location):
            location, source = str(work / "streams" / f"{name}{number}"), location
            with atomic(Path(location)) as partial, partial.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer if source == "-" else open(source, "rb"), copy)  # noqa: SIM115
        files += map(os.path.abspath, corpus_files(location))
    return files


def lasting_model(name: str | None) -> str | None:
    folder = Path(name or "").expanduser()
    return os.path.abspath(folder) if name and folder.is_dir() else name


@contextmanager
def working_folder(args: Namespace, read: Sequence[Path]) -> Iterator[Path]:
    """Claimed for this process. What is made meanwhile is no more readable than what is `read`."""
    output = Path(os.path.abspath(args.output))
    work = Path(os.path.abspath(args.work or f"{output}.work"))
    if work.is_relative_to(output) or output.is_relative_to(work):
        raise BertgramsError("the working folder and the output must not lie one inside the other")
    names = {path.name for path in work.iterdir()} if work.exists() else set()
    if names and not (
        LOCK_FILE in names and (SETTINGS_FILE in names or names <= {LOCK_FILE, "streams"})
    ):
        raise BertgramsError(f"{work} is not a working folder of bertgrams; choose one with --work")
    with new_files_masked(mask := privacy_mask(read)):
        claim_folder(work)
        work.chmod(work.stat().st_mode & ~mask)  # an earlier run's files may be more open
        yield work


def run_rules(args: Namespace, work: Path, settings: Settings, forecast: str, target: str) -> None:
    for made in (forecast, target):
        if not build(work, settings, [made], args.jobs, args.profile):
            raise BertgramsError(
                f"`{args.command}` stopped, and {args.output} is unchanged. The same command "
                f"carries on; the logs are in {work / 'results/logs'}."
            )
        if made == forecast:
            log.info("%s", (work / forecast).read_text("utf-8").strip())


def clean(work: Path) -> None:
    """Remove what the rules made, and the folders that this leaves empty."""
    made = [*files_made(work), *index_files(work / "results/index")]
    made += [path for path in work.glob("streams/*") if _STREAM.fullmatch(path.name)]
    made += [path for path in work.glob("results/pool/shards/*") if _SHARD.fullmatch(path.name)]
    made += [work / "results" / LOCK_FILE, work / SETTINGS_FILE, work / LOCK_FILE]
    shutil.rmtree(work / ".snakemake", ignore_errors=True)
    for path in (path for path in made if not path.is_dir()):
        path.unlink(missing_ok=True)
    for folder in sorted(
        {f for path in made for f in path.parents if f.is_relative_to(work)}, reverse=True
    ):
        if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()
    if work.exists():
        log.info("%s holds other files too, which were left as they are", work)
