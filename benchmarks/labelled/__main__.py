"""bertgrams and its rivals on real labelled data, and on corrupted sentences.

Writes SPLIT_tasks.csv and SPLIT_families.csv in FOLDER. Vectors and every method's scores are kept
there, so the same command carries on after a stop. Each process uses one core: start several.
"""

import argparse
import itertools
import os
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for `corruptions`

import ours
import runs
import torch
import yaml
from embedding_cache import EmbeddingCache
from rivals import ENGLISH_ONLY, RIVALS
from summary import by_family, by_task
from tasks import MAX_FIT, read_tasks

from bertgrams.encoder.model import Encoder
from bertgrams.shipped import PACKAGE, read_defaults, read_preset
from bertgrams.storage import fingerprint
from bertgrams.workflow.fingerprints import code_fingerprint

EARLIER = "0.1.0"
parser = argparse.ArgumentParser("benchmarks/labelled", description=__doc__)
add = parser.add_argument
add("data", type=Path, help="holds labelled/*.parquet, fiction.parquet and wikitext2.txt.gz")
add("folder", type=Path)
add("--split", choices=["dev", "test"], default="dev", help="tune on dev, the default")
add("--families", nargs="+", choices=list(RIVALS), default=list(RIVALS))
add("--tasks", default="", help="only those whose name matches this pattern")
add(
    "--only", nargs="*", help="run only these: `ours`, `exported`, or a rival's name; report on all"
)
add("--settings", type=yaml.safe_load, default={}, help="for `Scorer.fit`, such as '{k: 10}'")
add("--fit", type=int, default=MAX_FIT, help="fit on fewer texts, spread over the usual ones")
add("--earlier", type=Path, help=f"a checkout of release {EARLIER}, to run beside this one")
args = parser.parse_args()

torch.set_num_threads(1)
cache = EmbeddingCache(args.folder / "vectors")
cache.attach(Encoder)
tasks = [
    replace(task, fit=task.fit[:: max(1, len(task.fit) // args.fit)][: args.fit])
    for task in read_tasks(args.data, args.split, args.families)
    if re.search(args.tasks, task.name)
]
if not tasks:
    parser.error("no task has that name")
groups = [list(own) for _, own in itertools.groupby(tasks, lambda task: task.fit)]
version = [code_fingerprint(PACKAGE / "scoring/scorer.py"), read_defaults(), read_preset("fit")]
name = f"ours {fingerprint([version, args.settings])}"  # so that any change is run afresh

for group in groups:
    saved = runs.run_path(args.folder, name, group[0]).with_suffix(".index")
    if args.only is None or "ours" in args.only:
        runs.run(args.folder, name, ours.method("", saved, **args.settings), group, cache.clock)
    if (args.only is None or "exported" in args.only) and saved.exists():
        runs.run(args.folder, f"{name} exported", ours.exported(saved), group, cache.clock)
    for rival, method in RIVALS[group[0].family].items():
        suited = group[0].language == "en" or rival not in ENGLISH_ONLY
        if suited and (args.only is None or rival in args.only):
            runs.run(args.folder, rival, method, group)
if args.earlier:
    path = {"PYTHONPATH": str(args.earlier.absolute() / "workflow_scripts")}
    work = pickle.dumps((args.folder, EARLIER, groups))
    subprocess.run([sys.executable, ours.__file__], input=work, env=os.environ | path, check=True)

names = [
    name,
    f"{name} exported",
    EARLIER,
    *dict.fromkeys(rival for own in RIVALS.values() for rival in own),
]
rows = by_task(args.folder, names, tasks)
families = by_family(rows).round(4)
rows.drop(columns="figures").round(4).to_csv(args.folder / f"{args.split}_tasks.csv", index=False)
families.to_csv(args.folder / f"{args.split}_families.csv", index=False)
print(families.to_string(index=False, na_rep=""))
