"""`bertgrams fit`: the workflow's rules up to the index, run in a working folder."""

import os
import shutil
import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

import yaml

from bertgrams.cli.info import describe
from bertgrams.errors import BertgramsError
from bertgrams.index.folder import check_destination, open_parts, publish, read_manifest
from bertgrams.locking import LOCK_FILE, claim_folder
from bertgrams.progress import log
from bertgrams.readers.locations import corpus_files, format_of
from bertgrams.settings import Settings, fit_overlay, load_settings, without_none
from bertgrams.shipped import read_preset
from bertgrams.storage import atomic
from bertgrams.workflow.launch import SETTINGS_FILE, build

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
        "reading": given("column", "encoding", "layout", "language"),
    }
    shared = fit_overlay(args.encoder, args.layer, args.k, args.gamma)
    return load_settings(read_preset("fit"), own or {}, options, shared)


def _is_stream(location: str) -> bool:
    return location == "-" or Path(location).is_fifo()


def _files(locations: str | list[str], work: Path, name: str) -> list[str]:
    """Absolute paths, since the rules run in `work`. A pipe is kept there, to be read again."""
    files: list[str] = []
    for number, location in enumerate([locations] if isinstance(locations, str) else locations):
        if _is_stream(location):
            location, source = str(work / "streams" / f"{name}{number}"), location
            with atomic(Path(location)) as partial, partial.open("wb") as copy:
                shutil.copyfileobj(sys.stdin.buffer if source == "-" else open(source, "rb"), copy)  # noqa: SIM115
        files += map(str, corpus_files(location))
    return files


def _build(args: Namespace, work: Path, settings: Settings, target: str) -> None:
    if not build(work, settings, [target], args.jobs, args.profile):
        raise BertgramsError(
            f"the fit stopped, and {args.output} is unchanged. The same command carries on; the "
            f"logs are in {work / 'results/logs'}."
        )


def main(args: Namespace) -> None:
    settings, output = _settings(args), Path(os.path.abspath(args.output))
    check_destination(output)
    for file in corpus_files([location for location in args.corpus if not _is_stream(location)]):
        format_of(file)  # a mistyped path or an unread format fails before anything is made
    work = Path(os.path.abspath(args.work or f"{output}.work"))
    if work.is_relative_to(output) or output.is_relative_to(work):
        raise BertgramsError("the working folder and the index must not lie one inside the other")
    if work.exists() and any(work.iterdir()) and not (work / LOCK_FILE).exists():
        raise BertgramsError(f"{work} is not a working folder of bertgrams; choose one with --work")
    claim_folder(work)

    values = settings.model_dump()
    values["corpus"] = _files(settings.corpus, work, "corpus")
    for name in ("held_out", "against"):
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
    print(describe(args.output))
    if args.clean:
        for name in ("results", "streams", ".snakemake"):
            shutil.rmtree(work / name, ignore_errors=True)
        for name in (SETTINGS_FILE, LOCK_FILE):
            (work / name).unlink()
        if not any(work.iterdir()):
            work.rmdir()
    else:
        log.info("%s holds the embeddings, for a quick refit. It is safe to delete.", work)
