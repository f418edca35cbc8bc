"""Telling hard-wrapped prose from text with a sentence or a paragraph on each line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

LINES_INSPECTED = 2000
MIN_BREAKS = 8  # fewer could fit one width by chance
_ENDS_SENTENCE = re.compile(r"""[.!?…。！？:=][\s"'”’»)\]_*]{0,8}$""")  # noqa: RUF001


def _share(flags: Iterable[bool]) -> float:
    found = list(flags)
    return sum(found) / len(found) if found else 1.0


def _initial(line: str) -> str:
    return next(filter(str.isalnum, line), "")


def is_hard_wrapped(lines: Sequence[str]) -> bool:
    """True if lines break where a common width runs out, in mid-sentence, yet blocks end whole.
    Queries, or samples that were cut at a token limit, can look much the same."""
    lines = [line.rstrip() for line in lines]
    ends = [not line or bool(_ENDS_SENTENCE.search(line[-10:])) for line in lines]
    inner = [n for n, (line, after) in enumerate(pairwise(lines)) if line and after]
    broken = [(len(lines[n]), lines[n + 1].split()[0]) for n in inner if not ends[n]]
    if not broken or len(broken) < 0.4 * len(inner):
        return False
    width = sorted(size for size, _ in broken)[len(broken) * 9 // 10]
    last = [n for n, (line, after) in enumerate(pairwise([*lines, ""])) if line and not after]
    openings = (line for line, ended in zip(lines, [True, *ends], strict=False) if line and ended)
    # Without paragraphs or capitals to go by, only an exact fit counts.
    capitals = _share(not _initial(line).islower() for line in openings) >= 0.8
    needed = 0.85 * width if len(last) > 2 and capitals else max(size for size, _ in broken)
    few = len(broken) < MIN_BREAKS
    return (
        20 <= width <= 200
        and (capitals or not few)
        and _share(size + 1 + len(word) > needed for size, word in broken) >= 0.8
        and _share(not _initial(word).isupper() for _, word in broken) > (0 if few else 0.3)
        and _share(ends[n] for n in last) >= 0.3
    )


def find_layout(lines: Iterator[str]) -> tuple[str, Iterator[str]]:
    """`wrapped` or `lines`, by the first of them; and all of the lines again."""
    head, size = [], 0
    for line in islice(lines, LINES_INSPECTED):
        head.append(line)
        if (size := size + len(line)) > 200 * LINES_INSPECTED:
            break
    return "wrapped" if is_hard_wrapped(head) else "lines", chain(head, lines)


def paragraphs(layout: str, lines: Iterable[str]) -> Iterator[str]:
    """Yield each line, or each block of a hard-wrapped text. Joined, they give the text back."""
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
