"""`bertgrams explain`: each token's score and its evidence, in a terminal or a page."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bertgrams.cli.options import open_records, open_scorer
from bertgrams.errors import BertgramsError
from bertgrams.pages import write_page
from bertgrams.progress import log
from bertgrams.readers.locations import COMPRESSIONS, FORMATS, NOT_READ
from bertgrams.scoring.results import TextScore, TokenScore
from bertgrams.tables import printable

if TYPE_CHECKING:
    from bertgrams.scoring.explanation import Evidence

MAX_CHARACTERS = 200_000
# A token below each typicality takes that colour: one hue, so that only darkness carries meaning.
SHADES = {0.01: "#f16913", 0.05: "#fdae6b", 0.15: "#fee6ce"}


def shade(token: TokenScore) -> str | None:
    return next((colour for limit, colour in SHADES.items() if token.typicality < limit), None)


def scores(scored: TextScore | TokenScore) -> dict[str, str]:
    values = {
        name: getattr(scored, name) for name in ("typicality", "fluency", "likeness", "reward")
    }
    return {name: f"{value:.3f}" for name, value in values.items() if value is not None}


def listed(scored: TextScore | TokenScore) -> str:
    return ", ".join(f"{name} {value}" for name, value in scores(scored).items())


def stretches(result: TextScore) -> Iterator[tuple[str, int | None]]:
    """The whole text in order: each token with its number, and what lies between with None."""
    done = 0
    for number, token in enumerate(result.tokens):
        if token.start > done:
            yield result.text[done : token.start], None
        if token.end > done:  # several pieces can share one character
            yield result.text[max(done, token.start) : token.end], number
        done = max(done, token.end)
    yield result.text[done:], None


def _show(console: Console, result: TextScore, evidence: list["Evidence | None"]) -> None:
    def coloured(text: str, number: int | None) -> Text:
        colour = None if number is None else shade(result.tokens[number])
        return Text(printable(text), f"black on {colour}" if colour else "")

    console.print(Text.assemble(*(coloured(*stretch) for stretch in stretches(result))))
    console.print(f"{listed(result)}, BLEU {result.bleu:.3f}\n")
    numbers = [Column(name, justify="right", no_wrap=True) for name in ("span", *scores(result))]
    table = Table(Column("token", no_wrap=True), *numbers, "nearest use in the corpus", box=None)
    for number, (token, found) in enumerate(zip(result.tokens, evidence, strict=True)):
        source = Text("(never seen)" if token.unseen else "", "italic")
        if found:
            before, word, after = map(printable, found)
            source = Text.assemble(before, (word, "bold underline"), after)
        values = f"{token.start}:{token.end}", *scores(token).values()
        table.add_row(coloured(token.text, number), *values, source)
    console.print(table, "")


def _names_a_file(text: str) -> bool:
    """Whatever looks like a path is one, so that a mistyped path is never scored."""
    suffixes = "|".join(map(re.escape, [*FORMATS, *COMPRESSIONS, *NOT_READ]))
    looks = re.fullmatch(rf"-|\S*/\S*|\S+\.\w{{1,7}}|.*\w({suffixes})", text, re.I)
    return bool(looks) or os.path.isfile(text)


def main(args: Namespace) -> None:
    texts, size = [], 0
    given = (
        (r.text for r in open_records([args.text], args))
        if _names_a_file(args.text)
        else [args.text]
    )
    for text in given:
        texts += [text] if text.strip() else []
        if (size := size + len(text)) > MAX_CHARACTERS:
            raise BertgramsError(
                f"explain takes {MAX_CHARACTERS:,} characters at most; use `score`"
            )
    if not texts:
        raise BertgramsError("there is no text to explain")
    scorer = open_scorer(args)
    explained = [(result, scorer.evidence(result)) for result in scorer.score(texts)]
    if args.html:
        helpers = {"shade": shade, "stretches": stretches, "shades": SHADES}
        helpers |= {"scores": scores, "listed": listed}
        write_page(args.html, Path(__file__).with_suffix(".html"), explained=explained, **helpers)
        log.info("wrote %s, which quotes sentences of the corpus", args.html)
        return
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
    for result, evidence in explained:
        _show(console, result, evidence)
