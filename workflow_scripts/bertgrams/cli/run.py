"""`bertgrams run`: Snakemake, on the installed workflow, in the current folder."""

import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from bertgrams.workflow.launch import snakemake_arguments


def main(arguments: Sequence[str]) -> NoReturn:
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(arguments)])
