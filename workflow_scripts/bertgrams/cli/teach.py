"""`bertgrams teach`: tune a causal model towards the corpus, and show what changed."""

import os
import shutil
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bertgrams.cli import working
from bertgrams.cli.evaluate import show_table
from bertgrams.cli.options import input_files, open_scorer, reading_options
from bertgrams.errors import BertgramsError
from bertgrams.hub import describe_model, model_fingerprint, model_folder
from bertgrams.index.folder import MANIFEST, read_manifest
from bertgrams.progress import log
from bertgrams.readers.files import read_records
from bertgrams.settings import Settings, load_settings, without_none
from bertgrams.storage import fingerprint, write_json
from bertgrams.tables import printable, shortened, write_csv
from bertgrams.workflow.launch import SETTINGS_FILE

SHOWN_SAMPLES = 4


def _settings(args: Namespace) -> Settings:
    def given(*names: str) -> dict[str, Any]:
        return without_none({name: getattr(args, name) for name in names})

    options = given("seed", "device", "precision") | {"reading": reading_options(args)}
    sections = {"teach": given("steps", "tokens", "samples"), "evaluation": given("judge")}
    return load_settings(working.configfile_of(args), options | sections)


def _report(scorer: Any, samples: dict[str, list[str]], settings: Settings, folder: Path) -> None:
    from bertgrams.evaluation.comparison import evaluate

    for prompt, *pair in list(zip(*samples.values(), strict=True))[:SHOWN_SAMPLES]:
        lines = {"prompt": prompt} if prompt else {}
        for name, text in (lines | dict(zip(("before", "after"), pair, strict=True))).items():
            print(f"{name:>6}  {printable(shortened(text, 300))}")
        print()
    written = {name: samples[name] for name in ("before", "after")}
    try:
        rows = evaluate(scorer, written, judge=settings.evaluation.judge, seed=settings.seed)
    except BertgramsError as error:  # the model is safe all the same
        log.warning("There is no table: %s", error)
    else:
        write_csv(folder / "evaluation.csv", rows)
        show_table(rows)


def main(args: Namespace) -> None:
    if not (find_spec("trl") and find_spec("datasets")):
        raise BertgramsError('`teach` needs TRL: in a clone, run `pip install ".[trl]"`')
    settings, output = _settings(args), Path(os.path.abspath(args.output))
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise BertgramsError(f"{args.output} exists; name a new folder, or remove that one")
    manifest, files = read_manifest(args.index), input_files([args.prompts] if args.prompts else [])
    prompts = [own.text for own in read_records(files, settings.reading) if own.text.strip()]
    if args.prompts and not prompts:
        raise BertgramsError(f"{args.prompts} has no prompts")
    model = describe_model(args.model) | {"content": model_fingerprint(args.model)}
    chosen = settings.model_dump(include={"teach", "seed"})
    scorer = open_scorer(args)

    from bertgrams.teaching.lesson import teach  # after the checks: TRL takes seconds to import

    # A tuned model can quote its corpus.
    with working.working_folder(args, [*files, args.index / MANIFEST]) as work:
        write_json(work / SETTINGS_FILE, chosen)
        own = work / fingerprint([manifest, model, prompts, chosen])  # no other run resumes it
        samples = teach(scorer, model_folder(args.model), prompts, settings, own)
        rows = [
            dict(zip(("prompt", "before", "after"), row, strict=True))
            for row in zip(*samples.values(), strict=True)
        ]
        write_csv(own / "taught/samples.csv", rows)
        output.parent.mkdir(parents=True, exist_ok=True)
        if output.exists():
            output.rmdir()
        shutil.move(own / "taught", output)
        shutil.rmtree(own)
        working.clean(work)
        log.info("The model is in %s.", args.output)
        _report(scorer, samples, settings, output)
