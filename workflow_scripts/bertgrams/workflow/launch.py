"""Running the workflow from a command or a benchmark."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from bertgrams.settings import Settings
from bertgrams.shipped import workflow_root
from bertgrams.storage import write_json

SETTINGS_FILE = "settings.json"
_JOB_LINE = re.compile(r"\[[\w.-]+\] ")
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


def _relay(lines: Iterable[str], everything: bool) -> list[str]:
    """Show the jobs' lines. Returns Snakemake's own, unless a job has given its own error."""
    held, explained = [], False
    for line in lines:
        if everything or _JOB_LINE.match(line):
            print(line, end="", file=sys.stderr, flush=True)
            explained = explained or "] error: " in line
        else:
            held.append(line)
    return [] if explained else held


def build(
    folder: Path,
    settings: Settings,
    targets: Sequence[str],
    jobs: int | None = None,
    profile: str | None = None,
) -> bool:
    """Make the targets in `folder`, and say whether that worked. Paths in `settings` must be
    absolute. Snakemake and its jobs end when this process does."""
    folder = folder.absolute()
    write_json(folder / SETTINGS_FILE, settings.model_dump())
    options = [f"--directory={folder}", f"--configfile={folder / SETTINGS_FILE}"]
    options += [f"--jobs={jobs}"] if jobs else []
    options += [f"--profile={profile}"] if profile else ["--quiet", "rules", "progress", "host"]
    child = [sys.executable, "-m", "bertgrams.workflow.child", str(os.getpid())]
    words = [*child, *snakemake_arguments([*targets, *options])]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, errors="replace") as run:
        assert run.stderr
        try:
            # A cluster's jobs cannot write to this terminal, so there Snakemake reports on them.
            held = _relay(run.stderr, everything=bool(profile))
        except KeyboardInterrupt:  # what they now print, tracebacks included, is not passed on
            run.send_signal(signal.SIGINT if profile else signal.SIGKILL)  # one cancels its jobs
            run.communicate()
            raise
    if run.returncode:
        sys.stderr.writelines(held)
    return run.returncode == 0
