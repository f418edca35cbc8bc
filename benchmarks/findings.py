"""What `explain` finds in untouched chapters, among planted faults, and among real errors.

Every other book, from the first, is for `dev`, and the rest for `test`. Indexes are kept in FOLDER,
and SPLIT_planted.csv and SPLIT_errors.csv are written there.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from labelled.tasks import read_tasks
from planting import book_index, plant, split_book

from bertgrams import Scorer
from bertgrams.text.words import WORD

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path, help="holds books/*.txt and labelled/*.parquet")
parser.add_argument("folder", type=Path)
parser.add_argument("--split", choices=["dev", "test"], default="dev")
parser.add_argument("--alarms", type=float, nargs="+", default=[0.3, 1, 3])
args = parser.parse_args()
planted, errors = [], []

for book in sorted(args.data.glob("books/*.txt"))[int(args.split == "test") :: 2]:
    scorer, chapter = Scorer.load(book_index(book, args.folder)), split_book(book)[0]
    faults, words = list(plant(chapter)), len(WORD.findall(" ".join(chapter)))
    clean, spoilt = scorer.score(chapter), scorer.score(fault.text for fault in faults)
    for alarms in args.alarms:
        count = sum(len(scorer.findings(result, alarms)) for result in clean)
        hits = [
            any(
                own.start < fault.end and own.end > fault.start
                for own in scorer.findings(result, alarms)
            )
            for fault, result in zip(faults, spoilt, strict=True)
        ]
        found = pd.Series(hits).groupby([fault.kind for fault in faults], sort=False).mean()
        row = {
            "book": book.stem,
            "alarms": alarms,
            "words": words,
            "in_100_words": 100 * count / words,
        }
        planted.append(row | dict(found) | {"all": np.mean(hits)})

for task in (own for own in read_tasks(args.data, args.split, ["errors"]) if own.language == "en"):
    if not (index := args.folder / f"{task.name}.index").exists():
        Scorer.fit(task.fit).save(index)
    scorer, sizes = Scorer.load(index), [len(words) for words in task.words]
    results, wrong = scorer.score(task.texts), np.split(task.truth == 0, np.cumsum(sizes)[:-1])
    for alarms in args.alarms:
        right, caught, in_clean = [], [], 0
        for result, words, bad, clean in zip(results, task.words, wrong, task.fresh, strict=True):
            spans = np.reshape([own[1:3] for own in scorer.findings(result, alarms)], (-1, 2))
            overlap = (spans[:, :1] < words[bad, 1]) & (spans[:, 1:] > words[bad, 0])
            right, caught = [*right, *overlap.any(1)], [*caught, *overlap.any(0)]
            in_clean += clean * len(spans)
        words = len(WORD.findall(" ".join(np.array(task.texts)[task.fresh])))
        row = {"data": task.name, "alarms": alarms, "in_100_words": 100 * in_clean / words}
        errors.append(row | {"precision": np.mean(right), "recall": np.mean(caught)})

for name, rows in ("planted", planted), ("errors", errors):
    table = pd.DataFrame(rows).round(3)
    table.to_csv(args.folder / f"{args.split}_{name}.csv", index=False)
    print(table.to_string(index=False))
