"""`bertgrams teach`: tune a causal model towards the corpus, and show what changed."""

import os
import shutil
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

lazy import transformers

from bertgrams.cli import working
from bertgrams.cli.evaluate import show_table
from bertgrams.cli.options import given, input_files, open_records, open_scorer, reading_options
from bertgrams.errors import BertgramsError
from bertgrams.hub import describe_model, model_fingerprint, model_folder
from bertgrams.index.folder import MANIFEST, read_manifest
from bertgrams.locking import LOCK_FILE
from bertgrams.progress import log
from bertgrams.readers.prompts import read_prompts
from bertgrams.settings import Settings, load_settings
from bertgrams.storage import fingerprint
from bertgrams.tables import printable, shortened, write_csv
from bertgrams.workflow.launch import SETTINGS_FILE
lazy from bertgrams.evaluation.comparison import evaluate
lazy from bertgrams.teaching.lesson import teach

SHOWN_SAMPLES = 4


def _settings(args: Namespace) -> Settings:
    options = given(args, "seed", "device", "precision") | {"reading": reading_options(args)}
    sections = {
        "teach": given(args, "steps", "tokens", "samples"),
        "evaluation": given(args, "judge"),
    }
    return load_settings(working.configfile_of(args), options | sections)


def _use_one_gpu(args: Namespace, device: str) -> None:
    """In one process TRL refuses several, and takes the first. CUDA must not have started."""
    number, listed = int(device.partition(":")[2] or 0), os.environ.get("CUDA_VISIBLE_DEVICES")
    visible = [str(number)] if listed is None else listed.split(",")[number : number + 1]
    os.environ["CUDA_VISIBLE_DEVICES"], args.device = "".join(visible), device.partition(":")[0]


def _lesson_folder(work: Path, identity: Any) -> Path:
    """What a run with other arguments has left is of no use to this one."""
    folder, wanted = work / "lesson", fingerprint(identity)
    if not (folder / wanted).exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / wanted).touch()
    return folder


def _report(
    scorer: Any,
    samples: dict[str, list[str]],
    real: list[str] | None,
    settings: Settings,
    folder: Path,
) -> None:
    for prompt, *pair in list(zip(*samples.values(), strict=True))[:SHOWN_SAMPLES]:
        lines = {"prompt": prompt} if prompt else {}
        for name, text in (lines | dict(zip(("before", "after"), pair, strict=True))).items():
            print(f"{name:>6}  {printable(shortened(text, 300))}")
        print()
    written = {name: samples[name] for name in ("before", "after")}
    try:
        rows = evaluate(
            scorer, written, real=real, judge=settings.evaluation.judge, seed=settings.seed
        )
    except BertgramsError as error:  # the model is safe all the same
        log.warning("There is no table: %s", error)
    else:
        write_csv(folder / "evaluation.csv", rows)
        show_table(rows)


def main(args: Namespace) -> None:
    if not (find_spec("trl") and find_spec("datasets")):
        raise BertgramsError('`teach` needs TRL: in a clone, run `pip install ".[trl]"`')
    _use_one_gpu(args, _settings(args).device)
    settings, output = _settings(args), Path(os.path.abspath(args.output))
    if output.exists() and not (output.is_dir() and not any(output.iterdir())):
        raise BertgramsError(f"{args.output} exists; name a new folder, or remove that one")
    manifest, files = read_manifest(args.index), input_files([args.prompts] if args.prompts else [])
    prompts = read_prompts(files, settings.reading)
    if args.prompts and not prompts:
        raise BertgramsError(f"{args.prompts} has no prompts")
    real = args.real and [record.text for record in open_records([args.real], args)]
    model, scorer = model_folder(args.model, chat=True), open_scorer(args)
    chosen = settings.teach.model_dump(exclude={"samples"})
    chosen |= settings.model_dump(include={"seed", "precision"})
    chosen["steps"] = settings.teach.steps_for(bool(prompts))
    identity = manifest, describe_model(args.model), model_fingerprint(args.model), prompts, chosen

    transformers.logging.set_verbosity_error()
    # A tuned model can quote its corpus.
    with working.working_folder(args, [*files, args.index / MANIFEST]) as work:
        (work / SETTINGS_FILE).touch()
        lesson = _lesson_folder(work, identity)
        samples = teach(scorer, model, prompts, settings, lesson)
        columns = "prompt", "before", "after"
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*samples.values(), strict=True)]
        write_csv(lesson / "taught/samples.csv", rows)
        shutil.copytree(lesson / "taught", output, dirs_exist_ok=True)
        shutil.rmtree(lesson)
        if {path.name for path in work.iterdir()} == {SETTINGS_FILE, LOCK_FILE}:
            working.clean(work)
        log.info("The model is in %s.", args.output)
        _report(scorer, samples, real, settings, output)
