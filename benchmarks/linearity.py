"""Time and peak memory of each reader and of the sentence splitter, at two sizes.

Prints CSV. Memory is the growth of a fresh process's resident peak, and time is processor time.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import textwrap
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd

from bertgrams.readers.files import read_records
from bertgrams.settings import load_settings
from bertgrams.tables import dump_csv
from bertgrams.text.sentences import split_sentences

SCRIPTS = {
    "en": "Mr. Grey shut the door. Had he locked it? ",
    "zh": "他关上了门。天气很好。",
    "el": "Πού είναι το κλειδί; Δεν ξέρω. ",
    "hi": "वह घर गया। बारिश हुई। ",
    "ar": "أين المفتاح؟ لا أعرف. ",
}
WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "lines.txt": lambda rows, path: path.write_text("\n".join(rows.text)),
    "wrapped.txt": lambda rows, path: path.write_text(
        "\n\n".join(textwrap.fill(t, 40) for t in rows.text)
    ),
    "a.md": lambda rows, path: path.write_text(
        "\n\n".join(rows.text.str.replace("door", "*door*"))
    ),
    "a.csv": pd.DataFrame.to_csv,
    "a.jsonl": lambda rows, path: rows.to_json(path, orient="records", lines=True),
    "a.parquet": pd.DataFrame.to_parquet,
}


def read(path: Path) -> int:
    return sum(1 for _ in read_records([path], load_settings().reading))


def split(language: str, characters: int) -> int:
    return len(
        split_sentences(SCRIPTS[language] * (characters // len(SCRIPTS[language])), language)
    )


def cost(work: Callable[[], int]) -> dict[str, float]:
    before, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    found = {"items": work(), "seconds": round(time.process_time() - started, 2)}
    return found | {
        "megabytes": (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--characters", type=int, default=200_000, help="in one line")
    args, rows = parser.parse_args(), []
    # The workers come from a server that has not seen the tables, so they start small.
    context = multiprocessing.get_context("forkserver")
    with tempfile.TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:
        for times in (1, 10):
            texts = [
                f"The miller opened door {n} and looked out over the weir. " * 2
                for n in range(times * args.rows)
            ]
            table = pd.DataFrame({"id": range(len(texts)), "text": texts})
            works = {
                f"split {own}": partial(split, own, times * args.characters) for own in SCRIPTS
            }
            for name, write in WRITERS.items():
                write(table, Path(folder, name))
                works[f"read {name}"] = partial(read, Path(folder, name))
            rows += [
                {"work": name, "size": times} | pool.apply(cost, [work])
                for name, work in works.items()
            ]
    dump_csv(sys.stdout, sorted(rows, key=lambda row: row["work"]), list(rows[0]))


if __name__ == "__main__":
    main()
