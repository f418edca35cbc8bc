"""Texts from plain text: a line each, or a paragraph each where the lines are hard-wrapped."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bertgrams.progress import say_once
from bertgrams.readers.records import Record, line_starts
from bertgrams.text.layout import find_layout, paragraphs

if TYPE_CHECKING:
    from bertgrams.settings import Reading


def plain_records(path: Path, lines: Iterator[str], reading: Reading) -> Iterator[Record]:
    layout: str = reading.layout
    if layout == "auto":
        layout, lines = find_layout(lines)
        if layout == "wrapped":
            message = "%s: joined its hard-wrapped lines into paragraphs; `--layout lines` does not"
            say_once("joined", message, path)
    name, row = str(path), 1
    for block in paragraphs(layout, lines):
        if layout == "lines" or block.strip():
            # Joined now, while the whole file shows its layout: one paragraph alone may not.
            text = re.sub("[\r\n]", " ", block.rstrip("\n"))
            starts = () if layout == "lines" else line_starts(block)
            yield Record(text, name, name, row, blank_line=block.isspace(), line_starts=starts)
        row += block.count("\n")
