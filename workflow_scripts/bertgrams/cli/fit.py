"""`bertgrams fit`: the workflow's rules up to the index, run in a working folder."""

import os
import re
import shutil
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import yaml

from bertgrams.cli.info import describe
from bertgrams.cli.options import reading_options
from bertgrams.errors import BertgramsError
from bertgrams.index.folder import (
    check_destination,
    index_files,
    open_parts,
    publish,
    read_manifest,
)
from bertgrams.locking import LOCK_FILE, claim_folder
from bertgrams.privacy import new_files_masked, privacy_mask
from bertgrams.progress import log
from bertgrams.readers.locations import corpus_files, format_of
from bertgrams.settings import Settings, fit_overlay, load_settings, without_none
from bertgrams.shipped import read_preset
from bertgrams.storage import atomic
from bertgrams.workflow.launch import SETTINGS_FILE, build
from bertgrams.workflow.ledger import files_made

SOURCES = ("corpus", "held_out", "against")
FORECAST = "results/fit/main/forecast.txt"


def _settings(args: Namespace) -> Settings:
    try:
        own = yaml.safe_load(args.configfile.read_bytes()) if args.configfile else None
    except yaml.YAMLError as error:
        raise BertgramsError(f"{args.configfile}: not YAML: {error}") from None

    def given(*names: str) -> dict[str, Any]:
        return without_none({name: getattr(args, name) for name in names})

    options = given("corpus", "held_out", "against", "seed", "device", "precision")
    options |= {
        "sample": given("max_sentences"),
        "reading": reading_options(args),
    }
    shared = fit_overlay(args.encoder, args.layer, args.k, args.gamma)
    return load_settings(read_preset("fit"), own or {}, options, shared)


def _is_stream(location: str) -> bool:
    return location == "-" or Path(location).is_fifo()


def _listed(locations: str | list[str] | None) -> list[str]:
    return [locations] if isinstance(locations, str) else locations or []


def _files(locations: str | list[str], work: Path, name: str) -> list[str]:
    """Absolute paths, since the rules run in `work`. A pipe is kept there, to be read again."""
    files: list[str] = []
    for number, location in enumerate(_listed(locations)):
        if _is_stream(location):
            location, source = str(work / "streams" / f"{name}{number}"), location
            with atomic(Path(location)) as partial, partial.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer if source == "-" else open(source, "rb"), copy)  # noqa: SIM115
        files += map(os.path.abspath, corpus_files(location))
    return files


def _build(args: Namespace, work: Path, settings: Settings, target: str) -> None:
    if not build(work, settings, [target], args.jobs, args.profile):
        raise BertgramsError(
            f"the fit stopped, and {args.output} is unchanged. The same command carries on; the "
            f"logs are in {work / 'results/logs'}."
        )


def _check_work(work: Path, output: Path) -> None:
    if work.is_relative_to(output) or output.is_relative_to(work):
        raise BertgramsError("the working folder and the index must not lie one inside the other")
    names = {path.name for path in work.iterdir()} if work.exists() else set()
    if names and not (
        LOCK_FILE in names and (SETTINGS_FILE in names or names <= {LOCK_FILE, "streams"})
    ):
        raise BertgramsError(f"{work} is not a working folder of bertgrams; choose one with --work")


def _clean(work: Path) -> None:
    """Remove what a fit made, and the folders that this leaves empty."""
    streams = [
        p for p in work.glob("streams/*") if re.fullmatch(rf"({'|'.join(SOURCES)})\d+", p.name)
    ]
    made = [*files_made(work), *index_files(work / "results/index"), *streams]
    made += [work / "results" / LOCK_FILE, work / SETTINGS_FILE, work / LOCK_FILE]
    shutil.rmtree(work / ".snakemake", ignore_errors=True)
    for path in made:
        path.unlink(missing_ok=True)
    for folder in sorted(
        {f for path in made for f in path.parents if f.is_relative_to(work)}, reverse=True
    ):
        if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()
    if work.exists():
        log.info("%s holds other files too, which were left as they are", work)


def _fit(args: Namespace, settings: Settings, work: Path, output: Path) -> None:
    values = settings.model_dump()
    for name in SOURCES:
        values[name] = values[name] and _files(values[name], work, name)
    for model, key in (values["encoder"], "name"), (values["background"], "writer"):
        if model[key] and (folder := Path(model[key]).expanduser()).is_dir():
            model[key] = os.path.abspath(folder)
    settings = load_settings(values)
    _build(args, work, settings, FORECAST)
    log.info("%s", (work / FORECAST).read_text("utf-8").strip())
    _build(args, work, settings, "results/index")
    manifest = read_manifest(work / "results/index")
    publish(output, manifest, open_parts(work / "results/index", manifest))


def main(args: Namespace) -> None:
    settings, output = _settings(args), Path(os.path.abspath(args.output))
    work = Path(os.path.abspath(args.work or f"{output}.work"))
    check_destination(output)
    # A mistyped path or an unread format fails before anything is made.
    given = [name for source in SOURCES for name in _listed(getattr(settings, source))]
    files = corpus_files([name for name in given if not _is_stream(name)])
    for file in files if settings.reading.format == "auto" else []:
        format_of(file)
    _check_work(work, output)
    mask = privacy_mask([*files, *[Path("/dev/stdin")] * ("-" in given)])
    with new_files_masked(mask):
        claim_folder(work)
        work.chmod(work.stat().st_mode & ~mask)  # an earlier fit's files may be more open
        _fit(args, settings, work, output)
    print(describe(args.output))
    if args.clean:
        _clean(work)
    else:
        log.info("%s holds the embeddings, for a quick refit. It is safe to delete.", work)
