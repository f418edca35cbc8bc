"""`bertgrams explain`: each token's score and its evidence, in a terminal or a page."""

import json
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

from bertgrams.cli.options import input_files, is_open_as, open_scorer, settings_of
from bertgrams.errors import BertgramsError
from bertgrams.index.folder import MANIFEST
from bertgrams.pages import write_page
from bertgrams.privacy import new_files_masked, privacy_mask
from bertgrams.progress import log
from bertgrams.readers.files import read_records
from bertgrams.readers.locations import COMPRESSIONS, FORMATS, NOT_READ
from bertgrams.readers.records import Record
from bertgrams.scoring.results import TextScore, TokenScore
from bertgrams.scoring.rows import score_records
from bertgrams.tables import json_value, printable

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
    bleu = scored.bleu if isinstance(scored, TextScore) else None
    values = scores(scored) | ({} if bleu is None else {"BLEU": f"{bleu:.3f}"})
    return ", ".join(f"{name} {value}" for name, value in values.items())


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


def _show(
    console: Console, place: str, result: TextScore, evidence: list["Evidence | None"]
) -> None:
    def coloured(text: str, number: int | None) -> Text:
        colour = None if number is None else shade(result.tokens[number])
        return Text(printable(text), f"black on {colour}" if colour else "")

    console.print(Text.assemble(*(coloured(*stretch) for stretch in stretches(result))))
    console.print(Text(f"{printable(place)}{listed(result)}\n"))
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


def _place(record: Record) -> str:
    fields = (
        f" {json.dumps(json_value(record.fields), ensure_ascii=False)}" if record.fields else ""
    )
    return f"{record.source}:{record.row}{fields[:200]}: " if record.source else ""


def _names_a_file(text: str) -> bool:
    """Whatever looks like a path is one, so that a mistyped path is never scored."""
    suffixes = "|".join(map(re.escape, [*FORMATS, *COMPRESSIONS, *NOT_READ]))
    looks = re.fullmatch(rf"-|\S*/\S*|\S+\.\w{{1,7}}|.*\w({suffixes})", text, re.I)
    return bool(looks) or os.path.isfile(text)


def _check_page(page: Path, inputs: list[Path], index: Path) -> None:
    """It may replace an earlier page, and nothing else."""
    read = page.exists() and any(page.samefile(path) for path in inputs if path.exists())
    if read or is_open_as(sys.stdin, page) or page.resolve().is_relative_to(index.resolve()):
        raise BertgramsError(f"--html {page} would be written over an input; name another file")
    if page.is_file() and page.stat().st_size and page.suffix.lower() not in (".html", ".htm"):
        with page.open("rb") as file:
            if file.read(15) != b"<!doctype html>":
                raise BertgramsError(f"--html {page} exists and is not a page; name another file")


def main(args: Namespace) -> None:
    files, records, size = input_files([args.text]) if _names_a_file(args.text) else None, [], 0
    if args.html:
        _check_page(args.html, files or [], args.index)
    for record in (
        [Record(args.text)] if files is None else read_records(files, settings_of(args).reading)
    ):
        records += [record] if record.text.strip() else []
        if (size := size + len(record.text)) > MAX_CHARACTERS:
            raise BertgramsError(
                f"explain takes {MAX_CHARACTERS:,} characters at most; use `score`"
            )
    if not records:
        raise BertgramsError("there is no text to explain")
    scorer = open_scorer(args)
    scored = score_records(scorer, records)
    explained = [(_place(record), result, scorer.evidence(result)) for record, result in scored]
    if args.html:
        helpers = {"shade": shade, "stretches": stretches, "shades": SHADES}
        helpers |= {"scores": scores, "listed": listed}
        # The page quotes both the text and the corpus.
        with new_files_masked(privacy_mask([args.index / MANIFEST, *(files or [])])):
            write_page(
                args.html, Path(__file__).with_suffix(".html"), explained=explained, **helpers
            )
        log.info(
            "wrote %s%s",
            args.html,
            ", which quotes the corpus" * ("examples" in scorer.index.parts),
        )
        return
    console = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
    for place, result, evidence in explained:
        _show(console, place, result, evidence)
