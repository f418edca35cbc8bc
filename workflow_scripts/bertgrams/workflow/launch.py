"""Running the workflow from a command or a benchmark."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bertgrams.settings import Settings
from bertgrams.shipped import workflow_root
from bertgrams.storage import write_json
from bertgrams.workflow.child import INTERRUPT
from bertgrams.workflow.report import Report

SETTINGS_FILE = "settings.json"
_SETS_CORES = re.compile(r"-[jc](\d*|all)$|--(jobs|cores|profile|executor)\b")
_SHIPPED = re.compile(r"(--[\w-]+=)?((?:presets|profiles)/[\w.-]+/?)")


def _located(argument: str) -> str:
    """`presets/paper.yaml` and the like mean the shipped ones, unless the user has their own."""
    found = _SHIPPED.fullmatch(argument)
    if found and not os.path.exists(found[2]) and (workflow_root() / found[2]).exists():
        return f"{found[1] or ''}{workflow_root() / found[2]}"
    return argument


def snakemake_arguments(given: Sequence[str]) -> list[str]:
    cores = [] if any(map(_SETS_CORES.match, given)) else ["--cores=all"]
    return [f"--snakefile={workflow_root() / 'Snakefile'}", *cores, *map(_located, given)]


@contextmanager
def running(arguments: Sequence[str], stderr: int | None = None) -> Iterator[subprocess.Popen[str]]:
    """Snakemake as a process. It and its jobs end when this one does."""
    child = [sys.executable, "-m", "bertgrams.workflow.child", str(os.getpid())]
    words = [*child, *snakemake_arguments(arguments)]
    with subprocess.Popen(words, stderr=stderr, text=True, errors="replace") as run:
        try:
            yield run
        except KeyboardInterrupt:  # what they now print, tracebacks included, is not passed on
            run.send_signal(INTERRUPT)
            run.communicate()
            raise


def follow(arguments: Sequence[str]) -> Report:
    """Run Snakemake, showing a line for each stage."""
    report = Report()
    with running(arguments, subprocess.PIPE) as run:
        assert run.stderr
        try:
            for line in run.stderr:
                report.add(line)
        finally:
            report.clear_status()
    report.end(run.returncode)
    return report


def build(
    folder: Path,
    settings: Settings,
    targets: Sequence[str],
    jobs: int | None = None,
    profile: str | None = None,
) -> bool:
    """Make the targets in `folder`, and say whether that worked. Paths in `settings` must be
    absolute."""
    folder = folder.absolute()
    write_json(folder / SETTINGS_FILE, settings.model_dump())
    options = [f"--directory={folder}", f"--configfile={folder / SETTINGS_FILE}"]
    options += [f"--jobs={jobs}"] if jobs else []
    options += [f"--profile={profile}"] if profile else []
    return not follow([*targets, *options]).failed
