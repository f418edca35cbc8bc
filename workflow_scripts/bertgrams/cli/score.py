"""`bertgrams score`: a result for each text, streamed."""

import json
import shutil
import sys
from argparse import Namespace

from bertgrams.cli.options import open_records, open_scorer, output_format
from bertgrams.tables import dump_csv, printable

COLUMNS = ("typicality", "reward", "bleu", "text", "fluency", "likeness")


def main(args: Namespace) -> None:
    records, style = open_records(args.files, args), output_format(args)
    results = open_scorer(args).stream(record.text for record in records)
    if style == "csv":
        dump_csv(sys.stdout, map(vars, results), COLUMNS)
    elif style == "jsonl":
        for result in results:
            row = (
                {name: getattr(result, name) for name in COLUMNS}
                if args.no_tokens
                else result.to_dict()
            )
            print(json.dumps(row))
    else:
        room = max(20, shutil.get_terminal_size().columns - 47)
        print("typicality  fluency  likeness  reward   bleu  text")
        for result in results:
            text = printable(" ".join(result.text.split()))
            text = text if len(text) <= room else f"{text[: room - 1]}…"
            likeness = "" if result.likeness is None else f"{result.likeness:.3f}"
            print(
                f"{result.typicality:10.3f}  {result.fluency:7.3f}  {likeness:>8}  "
                f"{result.reward:6.3f}  {result.bleu:5.3f}  {text}"
            )
