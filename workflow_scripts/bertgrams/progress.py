"""Progress as log lines, which stay readable when jobs share a terminal or write to a file."""

import logging
import sys
import time
from pathlib import Path

from tqdm import tqdm

log = logging.getLogger("bertgrams")
SECONDS_BETWEEN_LINES = 10.0
_SAID: set[object] = set()


def say_once(choice: object, message: str, *values: object) -> None:
    """Tell the user what a reader chose, the first time that it makes that choice."""
    if choice not in _SAID:
        _SAID.add(choice)
        log.warning(message, *values)


def show_log(label: str = "", file: Path | None = None) -> None:
    """Send the library's log to standard error, and to `file` if given."""
    log.handlers = [logging.StreamHandler(sys.stderr)]
    if file:
        log.handlers.append(logging.FileHandler(file, encoding="utf-8"))
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter(label.replace("%", "%%") + "%(message)s"))
    _SAID.clear()
    log.setLevel(logging.INFO)
    log.propagate = False


class Progress:
    """Counts finished work and, every few seconds, logs the rate and the time remaining."""

    def __init__(self, unit: str, total: int | None = None, done: int = 0) -> None:
        self.unit, self.total, self.done, self._initial = unit, total, done, done
        self._started = self._shown = time.monotonic()

    def advance(self, amount: int = 1, note: str = "") -> None:
        self.done += amount
        now = time.monotonic()
        if now - self._shown < SECONDS_BETWEEN_LINES:
            return
        self._shown = now
        rate = max(self.done - self._initial, 1) / (now - self._started)
        line = f"{self.done:,} {self.unit}, {rate:,.1f}/s"
        if self.total:
            left = tqdm.format_interval(max(self.total - self.done, 0) / rate)
            line = f"{self.done:,} of {self.total:,} {self.unit}, {rate:,.1f}/s, {left} left"
        log.info("%s%s", line, f"; {note}" if note else "")
