"""Time every stage beside its peer, in one run, and write FOLDER/speed.csv.

With local models and without --workflow, this needs neither Snakemake nor a network.
"""

import argparse
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import speed_of_interfaces as interfaces
import speed_of_stages as stages
from bench import Bench

from bertgrams import Scorer
from bertgrams.corpus.locations import corpus_files
from bertgrams.corpus.sentences import split_sentences
from bertgrams.corpus.sources import read_records
from bertgrams.settings import load_settings
from bertgrams.tables import write_csv, write_lines

FRESH = 20_000
ROWS = [
    *(stages.scoring, stages.encoder, stages.bert_score, stages.clustering, stages.bleu),
    *(stages.training, stages.perplexity, interfaces.texts, interfaces.commands),
]


def fit(texts: list[str], index: Path, args: argparse.Namespace) -> float:
    """The seconds that the fit takes."""
    write_lines(index.with_suffix(".txt"), texts)
    shutil.rmtree(f"{index}.work", ignore_errors=True)
    started = time.perf_counter()
    if args.workflow:
        words = ["fit", index.with_suffix(".txt"), "-o", index, "--encoder", args.encoder]
        subprocess.run([sys.executable, "-m", "bertgrams", *words], check=True)
    else:
        Scorer.fit(texts, encoder=args.encoder).save(index)
    return time.perf_counter() - started


def main() -> None:
    settings, parser = load_settings(), argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sentences", type=int, default=500_000)
    parser.add_argument("--encoder", default=settings.encoder.name)
    parser.add_argument("--judge", default=settings.evaluation.judge)
    parser.add_argument("--workflow", action="store_true", help="fit with `bertgrams fit`")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[row.__name__ for row in ROWS],
        help="time just these, on the indexes of an earlier run",
    )
    args = parser.parse_args()
    records = [record.text for record in read_records(corpus_files(args.corpus), settings.reading)]
    random.Random(0).shuffle(records)
    found: dict[str, None] = {}
    while records and len(found) < FRESH + args.sentences:
        found |= dict.fromkeys(sentence.text for sentence in split_sentences(records.pop()))
    unseen, corpus = list(found)[:FRESH], list(found)[FRESH:]
    if not args.only:
        fit(corpus[: len(corpus) // 10], args.folder / "small", args)
        whole = fit(corpus, args.folder / "large", args)

    scorer = Scorer.load(args.folder / "large")
    bench = Bench(scorer, args.folder, scorer.tokenizer.encode(corpus), iter(unseen), args.judge)
    if not args.only:
        (each,) = bench.per_text(
            500, lambda texts: scorer.encoder.embed(scorer.tokenizer.encode(texts))
        )
        bench.record(
            f"fit {len(corpus):,} sentences", whole, "embedding them alone", each * len(corpus)
        )
    for row in ROWS:
        if not args.only or row.__name__ in args.only:
            row(bench)
            write_csv(args.folder / "speed.csv", bench.rows)


if __name__ == "__main__":
    main()
