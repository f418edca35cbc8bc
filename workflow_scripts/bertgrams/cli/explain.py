"""`bertgrams explain`: what is out of place in a text, in a terminal or a page."""

import json
import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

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
from bertgrams.readers.records import Record, line_starts
from bertgrams.scoring.results import SHADES, TextScore, TokenScore, listed, shade, shown_scores
from bertgrams.scoring.rows import as_given, finding_as_given
from bertgrams.tables import json_value, printable, shortened
from bertgrams.text.words import WORD

if TYPE_CHECKING:
    from bertgrams.scoring.explanation import Evidence
    from bertgrams.scoring.findings import Finding

MAX_CHARACTERS = 200_000


class Located(NamedTuple):
    source: str
    line: int
    column: int
    finding: Finding
    anchor: str  # in the page


@dataclass
class Explained:
    record: Record
    result: TextScore
    evidence: list[Evidence | None]  # for each token, if tokens are shown
    findings: list[Located]

    @property
    def place(self) -> str:
        record = self.record
        fields = json.dumps(json_value(record.fields), ensure_ascii=False)
        shown = f" {fields[:200]}" if record.fields else ""
        return f"{record.source}:{record.row}{shown}: " if record.source else ""

    def marked(self) -> Iterator[tuple[str, Located | None]]:
        """The whole text in order: each finding, and with None what lies between them."""
        done = 0
        for own in self.findings:
            yield self.result.text[done : own.finding.start], None
            yield own.finding.text, own
            done = own.finding.end
        yield self.result.text[done:], None


def _quoted(use: Evidence) -> Text:
    before, word, after = map(printable, use)
    return Text.assemble(before, (word, "bold underline"), after)


def _line(own: Located) -> Text:
    finding, source = own.finding, f"{printable(own.source)}:" * bool(own.source)
    line = Text(f"{source}{own.line}:{own.column}: {finding.kind}: ")
    line.append(f'"{printable(shortened(finding.text, 80))}"', "bold")
    if finding.suggestion:
        line.append(f'; did you mean "{printable(finding.suggestion)}"?')
    else:
        line.append("; the corpus lacks this word." if finding.new else ".")
    return (
        line + Text(" The corpus has: ") + _quoted(finding.evidence) if finding.evidence else line
    )


def _show_tokens(console: Console, own: Explained) -> None:
    def coloured(text: str, token: TokenScore | None) -> Text:
        colour = token and shade(token)
        return Text(printable(text), f"black on {colour}" if colour else "")

    console.print(Text.assemble(*(coloured(*stretch) for stretch in own.result.stretches())))
    console.print(Text(f"{printable(own.place)}{listed(own.result)}\n"))
    names = [name for name in shown_scores(own.result) if name != "BLEU"]
    numbers = [Column(name, justify="right", no_wrap=True) for name in ("span", *names)]
    table = Table(Column("token", no_wrap=True), *numbers, "nearest use in the corpus", box=None)
    for token, found in zip(own.result.tokens, own.evidence, strict=True):
        source = _quoted(found) if found else Text("(never seen)" * token.unseen, "italic")
        values = f"{token.start}:{token.end}", *shown_scores(token).values()
        table.add_row(coloured(token.text, token), *values, source)
    console.print(table, "")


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


def _records(args: Namespace, files: list[Path] | None) -> list[Record]:
    given = Record(args.text, row=1, line_starts=line_starts(args.text))
    records, size = [], 0
    for record in [given] if files is None else read_records(files, settings_of(args).reading):
        records += [record] if record.text.strip() else []
        if (size := size + len(record.text)) > MAX_CHARACTERS:
            raise BertgramsError(
                f"explain takes {MAX_CHARACTERS:,} characters at most; use `score`"
            )
    if not records:
        raise BertgramsError("there is no text to explain")
    return records


def _explain(args: Namespace, records: Sequence[Record], tokens: bool) -> Iterator[Explained]:
    scorer, mentioned = open_scorer(args), set()
    results = scorer.stream(record.text for record in records)
    for n, (record, prose) in enumerate(zip(records, results, strict=True)):
        findings, result = [], as_given(prose, record)
        for own in (finding_as_given(f, record) for f in scorer.findings(prose, args.alarms)):
            if own.new and not own.suggestion:  # a word that is merely new is reported once
                if own.text.lower() in mentioned:
                    continue
                mentioned.add(own.text.lower())
            findings.append(
                Located(record.source, *record.place(own.start), own, f"{n}-{own.start}")
            )
        yield Explained(record, result, scorer.evidence(result) if tokens else [], findings)


def main(args: Namespace) -> None:
    files = input_files([args.text]) if _names_a_file(args.text) else None
    if args.html:
        _check_page(args.html, files or [], args.index)
    records, tokens = _records(args, files), bool(args.tokens or args.html or files is None)
    explained = list(_explain(args, records, tokens))
    findings = sorted(
        (f for own in explained for f in own.findings), key=lambda own: -own.finding.severity
    )
    words = sum(len(WORD.findall(record.text)) for record in records)
    if args.html:
        values = {
            "explained": explained,
            "findings": findings,
            "words": words,
            "alarms": args.alarms,
        }
        helpers = {"shade": shade, "shades": SHADES, "scores": shown_scores, "listed": listed}
        # The page quotes both the text and the corpus.
        with new_files_masked(privacy_mask([args.index / MANIFEST, *(files or [])])):
            write_page(args.html, Path(__file__).with_suffix(".html"), **values, **helpers)
        quotes = any(any(own.evidence) for own in explained)
        log.info("wrote %s%s", args.html, ", which quotes the corpus" * quotes)
    else:
        console = Console(highlight=False, width=None if sys.stdout.isatty() else 200)
        for own in explained if tokens else []:
            _show_tokens(console, own)
        for found in findings:
            console.print(_line(found), soft_wrap=True)
    log.info("%s finding(s) in %s words.", f"{len(findings):,}", f"{words:,}")
