"""`bertgrams evaluate`: a row for each file of samples, beside a row of real text."""

import json
import shutil
import sys
import textwrap
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

from bertgrams.cli.options import open_records, open_scorer, output_format, settings_of
from bertgrams.tables import dump_csv, printable
lazy from bertgrams.evaluation.comparison import evaluate

WIDEST_NAME = 22
LEADING = {
    "typicality": "higher",
    "likeness": "higher",
    "fluency": "higher",
    "gpt2_ppl": "lower",
    "rho2": "higher",
    "copied": "lower",
}
OTHERS = dict.fromkeys(
    ("rho", "rho4", "reward", "coverage", "bleu", "rouge1", "rouge2", "rougeL"), "higher"
)
OTHERS |= dict.fromkeys(("self_bleu", "repetition"), "lower")
OTHERS |= dict.fromkeys(("length", "rare_words", "direct_speech"), "as real")


def _texts(location: str, args: Namespace, count: int = 0) -> list[str]:
    """A blank line is an empty text, unless it only ends the file and is not one of `count`."""
    records = list(open_records([location], args))
    while len(records) > count and records[-1].blank_line:
        records.pop()
    return [record.text for record in records]


def _cells(row: dict[str, Any], measures: Iterable[str]) -> list[str]:
    """The name, and a cell for each measure."""
    name = printable(row["model"])
    cells = [name if len(name) <= WIDEST_NAME else f"…{name[1 - WIDEST_NAME :]}"]
    for measure in measures:
        if f"{measure}_low" not in row:
            cells.append(f"{row[measure]:,}" if measure in row else "")
            continue
        digits = 1 if measure in ("gpt2_ppl", "length") else 3
        margin = (row[f"{measure}_high"] - row[f"{measure}_low"]) / 2
        star = row.get(f"{measure}_p", 1) < 0.05
        cells.append(f"{row[measure]:.{digits}f} ±{margin:.{digits}f}{' *' * star}")
    return cells


def show_table(rows: Sequence[dict[str, Any]]) -> None:
    """Systems that do not fit side by side go in further tables, so that no number is broken."""
    better = LEADING | {"samples": "", "empty": "", "": ""} | OTHERS
    measures = [name for name in better if name in rows[0] or not name]
    left = [f"{name:14}{better[name]:8}" for name in measures]
    tables, width = [[f"{'':14}{'better':8}", *left]], shutil.get_terminal_size().columns
    for cells in (_cells(row, measures) for row in rows):
        size = max(map(len, cells)) + 2
        if len(tables[-1][0]) + size > width and len(tables[-1][0]) > len(left[0]):
            tables.append([f"{'':14}{'better':8}", *left])
        tables[-1] = [
            f"{line}  {cell:{size - 2}}" for line, cell in zip(tables[-1], cells, strict=True)
        ]
    for table in tables:
        print(*(line.rstrip() for line in table), "", sep="\n")
    tests = " or ".join(sorted({row["test"] for row in rows if "test" in row}))
    notes = [
        "Real text is the mark to reach. ± is half of a 95% interval.",
        f"* differs from the first file, by the {tests} test at 5%." * bool(tests),
        "rho2 is the share of word-piece pairs that are distinct; it and the other measures of "
        f"variety are taken on {rows[0]['compared']:,} samples of each.",
    ]
    print(textwrap.fill(" ".join(filter(None, notes)), min(width, 100)))
    print(printable(rows[0]["signature"]))


def main(args: Namespace) -> None:
    references = args.references and _texts(args.references, args)
    samples = {name: _texts(name, args, len(references or ())) for name in args.files}
    real = args.real and _texts(args.real, args)
    scorer, settings = open_scorer(args), settings_of(args)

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
        dump_csv(sys.stdout, rows, list({column: None for row in rows for column in row}))
    elif style == "jsonl":
        print(*map(json.dumps, rows), sep="\n")
    else:
        show_table(rows)
