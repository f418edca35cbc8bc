"""`bertgrams evaluate`: a row for each file of samples, beside a row of real text."""

import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from bertgrams.cli.options import open_records, open_scorer, output_format, settings_of
from bertgrams.progress import log
from bertgrams.tables import dump_csv, printable


def _texts(location: str, args: Namespace, references: list[str] | None = None) -> list[str]:
    records = list(open_records([location], args))
    if references:  # then a blank line is an empty sample, and keeps the rest in line
        return [r.text for n, r in enumerate(records) if n < len(references) or not r.blank_line]
    if blanks := sum(record.blank_line for record in records):
        log.info("%s: skipped %d blank lines", location, blanks)
    return [record.text for record in records if not record.blank_line]


def _references(args: Namespace) -> list[str]:
    records = list(open_records([args.references], args))
    while records and records[-1].blank_line:
        records.pop()
    return [record.text for record in records]


def _show(rows: Sequence[dict[str, Any]]) -> None:
    names = (Column(Text(printable(row["model"])), overflow="fold") for row in rows)
    table = Table(Column(no_wrap=True), *names, box=None)
    for measure in (name for name in rows[0] if f"{name}_low" in rows[0]):
        cells = [[row.get(f"{measure}{end}") for end in ("", "_low", "_high")] for row in rows]
        digits = 1 if measure in ("gpt2_ppl", "length") else 3
        shown = [[f"{v:.{digits}f}" for v in cell if v is not None] for cell in cells]
        table.add_row(
            measure,
            *(Text.assemble(v[0], (f" ({v[1]}–{v[2]})", "dim")) if v else "" for v in shown),
        )
    Console(highlight=False).print(table)
    print(f"\nWith 95% intervals. {printable(rows[0]['signature'])}")


def main(args: Namespace) -> None:
    references = args.references and _references(args)
    samples = {name: _texts(name, args, references) for name in args.files}
    real = args.real and _texts(args.real, args)
    scorer, settings = open_scorer(args), settings_of(args)

    from bertgrams.evaluation.comparison import evaluate  # after the paths are checked

    judge = args.judge or settings.evaluation.judge
    rows = evaluate(
        scorer,
        samples,
        real=real,
        references=references,
        judge=judge,
        size=args.size,
        seed=args.seed,
    )
    if (style := output_format(args)) == "csv":
        dump_csv(sys.stdout, rows, list(rows[0]))
    elif style == "jsonl":
        print(*map(json.dumps, rows), sep="\n")
    else:
        _show(rows)
