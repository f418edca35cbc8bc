"""The prose of a Markdown file, a block at a time, and where each character of it came from."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pyromark import Options, events_with_range

from bertgrams.progress import say_once
from bertgrams.readers.records import Record, line_starts
from bertgrams.text.normalise import Normalised

if TYPE_CHECKING:
    from bertgrams.settings import Reading

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_GFM
)
# The parser's own option would also hide whatever lies between two scene breaks.
_FRONT_MATTER = re.compile(r"(---|\+\+\+) *\n(?=\S)(?:.*\n)*?(?:\1|\.\.\.) *(?:\n|$)")
_ADDRESS = re.compile(r"\b(?:https?://|www\.)\S*[\w/]")
_INLINE = {"Emphasis", "Strong", "Strikethrough", "Link", "Image"}
_NOT_PROSE = {"CodeBlock", "HtmlBlock", "Table", "Image"}
Piece = tuple[str, int, int]  # some prose, and the bytes of the file that stand for it


def _unpacked(value: Any) -> tuple[str, Any]:
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def _blocks(text: str) -> Iterator[list[Piece]]:
    block: list[Piece] = []
    hidden = [False]  # for each open element
    for event, span in events_with_range(text, options=_OPTIONS):
        kind, value = _unpacked(event)
        if kind in ("Start", "End"):
            tag, details = _unpacked(value)
            if kind == "End":
                hidden.pop()
            else:
                address = tag == "Link" and details["link_type"] in ("Autolink", "Email")
                hidden.append(hidden[-1] or address or tag in _NOT_PROSE)
            if tag not in _INLINE and block:
                yield block
                block = []
        elif not hidden[-1]:
            gap = kind in ("SoftBreak", "HardBreak") or (
                kind == "InlineHtml" and value[:3] == "<br"
            )
            if gap or kind == "Text":
                block.append((" " if gap else value, span["start"], span["end"]))


def _with_origins(data: bytes, first: int, block: list[Piece]) -> Normalised:
    """The block's prose, pointing into the characters of `data` from the byte `first` on."""
    origins, at, done = [], 0, first
    for prose, start, end in block:
        at, given = at + len(data[done:start].decode()), data[start:end].decode()
        if given == prose:
            origins.append(at + np.arange(len(prose))[:, None] + np.arange(2))
        else:  # an entity, or a line's end
            origins.append(np.tile([at, at + len(given)], (len(prose), 1)))
        at, done = at + len(given), end
    return Normalised("".join(prose for prose, _, _ in block), np.concatenate(origins))


def markdown_records(path: Path, lines: Iterator[str], reading: Reading) -> Iterator[Record]:
    message = "%s: read as Markdown, without front matter, code, tables, HTML or addresses"
    say_once("markdown", message, path)
    text = "".join(lines)
    skipped = front[0] if (front := _FRONT_MATTER.match(text)) else ""
    text = text[len(skipped) :]
    data, row, counted = text.encode(), 1 + skipped.count("\n"), 0
    for block in _blocks(text):
        first, last = data.rfind(b"\n", 0, block[0][1]) + 1, data.find(b"\n", block[-1][2])
        row, counted = row + data.count(b"\n", counted, first), first
        prose, given = _with_origins(data, first, block), data[first : last if last >= 0 else None]
        prose.replace(_ADDRESS, "")
        if prose.text.strip():
            text, name = given.decode(), str(path)
            yield Record(
                prose.text, name, name, row, marked_up=(text, prose), line_starts=line_starts(text)
            )
