"""`bertgrams run`: Snakemake, on the installed workflow, in the current folder."""

import re
import sys
from collections.abc import Sequence

from bertgrams.workflow.launch import follow, running

# Options that ask for Snakemake's own output.
_DETAIL = re.compile(
    r"-h$|-[a-zA-Z]*[np][a-zA-Z]*\d*$|--(dry-?run|printshellcmds|verbose|debug|help)"
)


def main(arguments: Sequence[str]) -> int:
    if any(map(_DETAIL.match, arguments)):
        with running(arguments) as run:
            return run.wait()
    report = follow(arguments)
    if report.failed:
        print("The logs are in results/logs and .snakemake/log.", file=sys.stderr)
    elif not report.stages:  # there was nothing to do, or a question was asked
        print(*report.held, sep="\n", file=sys.stderr)
    return int(report.failed)
