"""`bertgrams run`: Snakemake, on the installed workflow, in the current folder."""

import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from bertgrams.workflow.home import workflow_root

_SETS_CORES = re.compile(r"-[jc](\d*|all)$|--(jobs|cores|profile|executor)\b")
_SHIPPED = re.compile(r"(--[\w-]+=)?((?:presets|profiles)/[\w.-]+/?)")


def _located(argument: str) -> str:
    """`presets/paper.yaml` and the like mean the shipped ones, unless the user has their own."""
    found = _SHIPPED.fullmatch(argument)
    if found and not os.path.exists(found[2]) and (workflow_root() / found[2]).exists():
        return f"{found[1] or ''}{workflow_root() / found[2]}"
    return argument


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    cores = [] if any(map(_SETS_CORES.match, arguments)) else ["--cores=all"]
    start = [sys.executable, "-m", "snakemake", f"--snakefile={workflow_root() / 'Snakefile'}"]
    return [*start, *cores, *map(_located, arguments)]


def main(arguments: Sequence[str]) -> NoReturn:
    os.execv(sys.executable, snakemake_command(arguments))
