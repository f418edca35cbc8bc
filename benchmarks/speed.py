"""Time every stage beside its peer, in one run, and write FOLDER/speed.csv.

Fits FOLDER/large and, on a tenth as many sentences, FOLDER/small. With local models and
--in-process, this needs neither Snakemake nor a network.
"""

import argparse
import shutil
import time
from pathlib import Path

import pandas as pd
import speed_of_interfaces as interfaces
import speed_of_stages as stages
import speed_of_versions as versions
from bench import Bench

from bertgrams import Scorer
from bertgrams.settings import load_settings
from bertgrams.storage import write_json
from bertgrams.tables import write_csv

TIMED_SENTENCES, REFERENCE_SENTENCES = 30_000, 100_000
ROWS = [
    versions.earlier,
    stages.whole_fit,
    stages.scoring,
    stages.onnx_runtime,
    stages.encoder,
    stages.bert_score,
    stages.clustering,
    stages.bleu,
    stages.recurrence,
    stages.training,
    stages.perplexity,
    interfaces.texts,
    interfaces.commands,
]


def fit(
    corpus: pd.DataFrame, folder: Path, args: argparse.Namespace, checkout: Path | None = None
) -> None:
    """Fit from nothing, and keep the seconds that it took."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    if args.in_process:
        started = time.perf_counter()
        writer = {"writer": None}
        Scorer.fit(list(corpus.text), encoder=args.encoder, background=writer).save(
            folder / "index"
        )
        write_json(folder / "cost.json", {"seconds": time.perf_counter() - started})
    else:
        corpus.to_parquet(folder / "corpus.parquet", index=False)
        options = ["--encoder", args.encoder] if args.encoder else []
        versions.fit_command(folder / "corpus.parquet", folder, options, checkout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("corpus", type=Path, help="a Parquet file with a sentence in each row's `text`")
    add("folder", type=Path)
    add("--sentences", type=int, default=50_000)
    add("--encoder")
    add("--judge", default=load_settings().evaluation.judge)
    add("--earlier", type=Path, help="a checkout of another version, to time beside this one")
    add("--in-process", action="store_true", help="fit with `Scorer.fit`, and no background")
    add("--only", nargs="+", choices=[row.__name__ for row in ROWS], help="reusing any fits")
    args = parser.parse_args()
    rows = pd.read_parquet(args.corpus).sample(frac=1, random_state=0)
    unseen, rest = list(rows.text[:TIMED_SENTENCES]), rows[TIMED_SENTENCES:]
    if not (args.only and (args.folder / "large").exists()):
        # The small fit comes first, and fills the cache of backgrounds.
        fit(rest[: args.sentences // 10].sort_index(), args.folder / "small", args)
        fit(large := rest[: args.sentences].sort_index(), args.folder / "large", args)
        if args.earlier:
            fit(large, args.folder / "earlier", args, args.earlier)

    scorer = Scorer.load(args.folder / "large/index")
    corpus = scorer.tokenizer.encode(list(rest.text[:REFERENCE_SENTENCES]))
    bench = Bench(scorer, args.folder, corpus, iter(unseen), args.judge, args.earlier)
    for row in ROWS:
        if not args.only or row.__name__ in args.only:
            row(bench)
            write_csv(args.folder / "speed.csv", bench.rows)


if __name__ == "__main__":
    main()
