"""`bertgrams score`: a result for each row, streamed or else written to a file by jobs."""

import json
import shutil
import sys
from argparse import Namespace
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from bertgrams.cli.options import open_records, open_scorer, output_format
from bertgrams.cli.pool import run_pool
from bertgrams.errors import BertgramsError
from bertgrams.readers.records import Record
from bertgrams.scoring.results import TextScore
from bertgrams.scoring.rows import score_records
from bertgrams.tables import dump_csv, json_value, printable

SCORES = ("typicality", "reward", "bleu", "text", "fluency", "likeness")
IDENTITY = ("source", "row", "fields")
SHOWN = ("typicality", "fluency", "likeness", "reward", "bleu ")


def _row(record: Record, result: TextScore, tokens: bool) -> dict[str, Any]:
    scores = result.to_dict() if tokens else {name: getattr(result, name) for name in SCORES}
    return scores | {
        "source": record.source,
        "row": record.row,
        "fields": json_value(record.fields),
    }


def _show(rows: Iterable[dict[str, Any]]) -> None:
    """A terminal gets as much of each line as fits."""
    width = max(60, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sys.maxsize
    for source, own in groupby(rows, lambda row: row["source"]):
        print(*SHOWN, "  row", f"text of {printable(source)}", sep="  ")
        for row in own:
            values = ((row[name.strip()], len(name)) for name in SHOWN)
            cells = [
                " " * size if value is None else f"{value:{size}.3f}" for value, size in values
            ]
            cells += [f"{row['row']:5}", " ".join(row["text"].split())]
            cells += [json.dumps(row["fields"], ensure_ascii=False)] if row["fields"] else []
            line = printable("  ".join(cells))
            print(line if len(line) <= width else f"{line[: width - 1]}…")


def main(args: Namespace) -> None:
    if args.output:
        if args.format:
            raise BertgramsError(
                "--format is for standard output; with -o, the file's name decides"
            )
        return run_pool(args)
    if args.jobs or args.profile or args.work or args.configfile:
        raise BertgramsError("--jobs, --profile, --work and --configfile need -o FILE")
    records, style = open_records(args.files, args), output_format(args)
    tokens = style == "jsonl" and not args.no_tokens
    rows = (_row(*pair, tokens) for pair in score_records(open_scorer(args), records))
    if style == "csv":
        flat = (row | {"fields": json.dumps(row["fields"], ensure_ascii=False)} for row in rows)
        dump_csv(sys.stdout, flat, SCORES + IDENTITY)
    elif style == "jsonl":
        for row in rows:
            print(json.dumps(row))
    else:
        _show(rows)
