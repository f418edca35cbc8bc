"""Telling hard-wrapped prose from text with a sentence or a paragraph on each line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

LINES_INSPECTED = 2000
_ENDS_SENTENCE = re.compile(r"""[.!?…。！？:=][\s"'”’»)\]_*]{0,8}$""")  # noqa: RUF001


def is_hard_wrapped(lines: Sequence[str]) -> bool:
    """True if lines break where a common width runs out, in mid-sentence, yet blocks end whole."""
    lines = [line.rstrip() for line in lines]
    inner = [(line, after.split()[0]) for line, after in pairwise(lines) if line and after]
    broken = [(line, word) for line, word in inner if not _ENDS_SENTENCE.search(line[-10:])]
    if not broken or len(broken) < 0.4 * len(inner):
        return False
    width = sorted(len(line) for line, _ in broken)[len(broken) * 9 // 10]
    last = [line for line, after in pairwise([*lines, ""]) if line and not after]
    # Without paragraphs, these may be samples cut at a token limit: then only an exact fit counts.
    needed = 0.85 * width if len(last) > 2 else max(len(line) for line, _ in broken)
    full = [word for line, word in broken if len(line) + 1 + len(word) > needed]
    whole = sum(bool(_ENDS_SENTENCE.search(line[-10:])) for line in last)
    return (
        20 <= width <= 200
        and len(full) >= 0.8 * len(broken)
        and any(not word[0].isupper() for word in full)
        and whole >= 0.3 * len(last)
    )


def paragraphs(lines: Iterable[str], layout: str = "auto") -> Iterator[str]:
    """Yield each line, or each block of a hard-wrapped text. Joined, they give the text back."""
    lines = iter(lines)
    if layout == "auto":
        head, size = [], 0
        for line in islice(lines, LINES_INSPECTED):
            head.append(line)
            if (size := size + len(line)) > 200 * LINES_INSPECTED:
                break
        layout = "wrapped" if is_hard_wrapped(head) else "lines"
        lines = chain(head, lines)
    if layout == "lines":
        yield from lines
        return
    block: list[str] = []
    for line in lines:
        # Without blank lines a block would grow for ever, so a long one ends with a sentence.
        ended = len(block) > LINES_INSPECTED and (
            _ENDS_SENTENCE.search(block[-1][-10:]) or len(block) > 2 * LINES_INSPECTED
        )
        if line.strip() and block and (ended or not block[-1].strip()):
            yield "".join(block)
            block = []
        block.append(line)
    if block:
        yield "".join(block)
