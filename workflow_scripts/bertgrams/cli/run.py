"""`bertgrams run`: Snakemake, on the installed workflow, in the current folder."""

import os
import re
import signal
import sys
from collections.abc import Sequence

from bertgrams.workflow.launch import follow, snakemake_arguments

# Options that ask for Snakemake's own output.
_DETAIL = re.compile(
    r"-h$|-[a-zA-Z]*[np][a-zA-Z]*\d*$|--(dry-?run|printshellcmds|verbose|debug|help)"
)


def main(arguments: Sequence[str]) -> int:
    if any(map(_DETAIL.match, arguments)):
        os.execv(
            sys.executable, [sys.executable, "-m", "snakemake", *snakemake_arguments(arguments)]
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    report = follow(arguments)
    if report.failed:
        print("The logs are in results/logs and .snakemake/log.", file=sys.stderr)
    elif not report.stages:  # there was nothing to do, or a question was asked
        print(*report.held, sep="\n", file=sys.stderr)
    return int(report.failed)
