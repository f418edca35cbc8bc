"""`bertgrams score -o` and `bertgrams select`: the pool's rules, run in a working folder."""

import os
import shutil
from argparse import Namespace

from bertgrams.cli import working
from bertgrams.cli.options import given, reading_options
from bertgrams.index.folder import MANIFEST, index_files, read_manifest
from bertgrams.selection.output import check_output
from bertgrams.settings import load_settings, without_none
from bertgrams.storage import atomic


def run_pool(args: Namespace, **pool: str | None) -> None:
    """The command's name is also that of its target, and of the folder with its stages' files."""
    pool |= {
        "index": os.path.abspath(args.index),
        "encoder": working.lasting_model(args.encoder),
        "relative_to": os.getcwd(),
    }
    options = given(args, "device", "precision")
    options |= {"reading": reading_options(args), "pool": without_none(pool)}
    settings = load_settings(working.configfile_of(args), options)
    target = f"results/pool/{args.command}"
    read_manifest(args.index)
    files = working.checked_files(args.files, settings)
    check_output(args.output, files + index_files(args.index))
    with working.working_folder(args, [*files, args.index / MANIFEST]) as work:
        lasting = {"pool": {"files": working.lasting_files(args.files, work, "pool")}}
        settings = load_settings(settings.model_dump(), lasting)
        made = target + args.output.suffix.lower()
        working.run_rules(args, work, settings, f"{target}/forecast.txt", made)
        with atomic(args.output) as partial:
            shutil.copyfile(work / made, partial)
    if args.command == "select":
        print(
            (work / target / f"summary{args.output.suffix.lower()}.txt").read_text("utf-8"), end=""
        )
    if not args.work:
        working.clean(work)
