"""`bertgrams fit`: the workflow's rules up to the index, run in a working folder."""

import os
import shlex
from argparse import Namespace
from pathlib import Path

from bertgrams.cli import working
from bertgrams.cli.info import describe
from bertgrams.cli.options import given, reading_options
from bertgrams.index.folder import check_destination, open_parts, publish, read_manifest
from bertgrams.progress import log
from bertgrams.readers.locations import listed
from bertgrams.settings import Settings, fit_overlay, load_settings
from bertgrams.shipped import read_preset

SOURCES = ("corpus", "held_out", "against")
FORECAST = "results/fit/main/forecast.txt"


def _settings(args: Namespace) -> Settings:
    options = given(args, "corpus", "held_out", "against", "seed", "device", "precision")
    options |= {"sample": given(args, "max_sentences"), "reading": reading_options(args)}
    shared = fit_overlay(args.encoder, args.layer, args.k, args.gamma)
    return load_settings(read_preset("fit"), working.configfile_of(args), options, shared)


def main(args: Namespace) -> None:
    settings, output = _settings(args), Path(os.path.abspath(args.output))
    check_destination(output)
    sources = [name for source in SOURCES for name in listed(getattr(settings, source))]
    with working.working_folder(args, working.checked_files(sources, settings)) as work:
        values = settings.model_dump()
        for name in SOURCES:
            values[name] = values[name] and working.lasting_files(values[name], work, name)
        for model, key in (values["encoder"], "name"), (values["background"], "writer"):
            model[key] = working.lasting_model(model[key])
        working.run_rules(args, work, load_settings(values), FORECAST, "results/index")
        manifest = read_manifest(work / "results/index")
        publish(output, manifest, open_parts(work / "results/index", manifest))
    print(describe(args.output))
    if args.clean:
        working.clean(work)
    else:
        log.info("%s holds the embeddings, for a quick refit. It is safe to delete.", work)
    log.info('Try next: bertgrams explain %s "Any text, or a file."', shlex.quote(str(args.output)))
