"""What a person sees of a run: a line for each stage, its progress, and the cause of a failure."""

import ast
import re
import shutil
import sys
import time
from collections import deque

from bertgrams.shipped import workflow_root

SECONDS_BETWEEN_LINES = 30  # of progress, where there is no terminal to rewrite one in
LINES_HELD = 200
_STARTS = re.compile(r"(?:local)?(?:rule|checkpoint) (\w+):$")
_FINISHED = re.compile(r"(\d+ of \d+) steps")
_FAILED = re.compile(r"Error in rule (\w+):")
_EXPLAINED = re.compile(r"^\[(\w+)\S*\] error: ")
_OF_A_JOB = re.compile(r"\[[\w.-]+\] ")
_PROGRESS = re.compile(r"\[\S+\] ([\d,]+ .*/s\b|shard \d|step \d|temperature \d)")


def _purpose(rule: str) -> str | None:
    """The first line of its script."""
    scripts = (workflow_root() / "workflow_scripts").glob(f"*/{rule}.py")
    for script in (path for path in scripts if path.parent.name != "bertgrams"):
        return (ast.get_docstring(ast.parse(script.read_bytes())) or "").partition("\n")[0]
    return None


class Report:
    """It is given Snakemake's lines, whose detail stays in `.snakemake/log`."""

    def __init__(self) -> None:
        self.stages: set[str] = set()
        self.held: deque[str] = deque(maxlen=LINES_HELD)
        self._explained: set[str] = set()  # rules whose jobs have given their own error
        self.failed = self._in_failure = self._has_status = False
        self._jobs, self._shown = "", time.monotonic()

    def clear_status(self) -> None:
        if self._has_status:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
        self._has_status = False

    def _say(self, line: str) -> None:
        self.clear_status()
        print(line, file=sys.stderr, flush=True)

    def _status(self, line: str) -> None:
        line = f"  {self._jobs}{line}".rstrip("; ")
        if sys.stderr.isatty():
            self.clear_status()
            print(
                line[: shutil.get_terminal_size().columns - 1], end="", file=sys.stderr, flush=True
            )
            self._has_status = True
        elif time.monotonic() - self._shown > SECONDS_BETWEEN_LINES:
            self._say(line)
            self._shown = time.monotonic()

    def add(self, line: str) -> None:
        line = line.rstrip("\n")
        if _PROGRESS.match(line):
            self._status(line)
        elif _OF_A_JOB.match(line):
            self._say(line)
            self._explained.update(_EXPLAINED.findall(line))
        elif (failure := _FAILED.match(line)) and failure[1] not in self._explained:
            self._say(line)
            self._in_failure = True
        elif self._in_failure and line.startswith(" "):
            self._say(line)
        else:
            self._in_failure = False
            self.held.append(line)
        if (rule := _STARTS.match(line)) and rule[1] not in self.stages:
            self.stages.add(rule[1])
            if purpose := _purpose(rule[1]):
                self._say(f"[{rule[1]}] {purpose}")
        if finished := _FINISHED.match(line):
            self._jobs = f"{finished[1]} jobs done; "
            self._status("")

    def end(self, status: int) -> None:
        self.failed = status != 0
        if self.failed and not self._explained:
            self._say("\n".join(self.held))
