"""Time every stage beside its peer, in one run, and write FOLDER/speed.csv.

Fits FOLDER/large and, on a tenth as many sentences, FOLDER/small. With local models and
--in-process, this needs neither Snakemake nor a network.
"""

import argparse
import json
import random
import shutil
import time
from pathlib import Path

import speed_of_interfaces as interfaces
import speed_of_stages as stages
import yaml
from bench import Bench
from fits import run_workflow

from bertgrams import Scorer
from bertgrams.readers.files import read_records
from bertgrams.readers.locations import corpus_files
from bertgrams.settings import Settings, load_settings
from bertgrams.shipped import read_preset
from bertgrams.tables import write_csv
from bertgrams.text.sentences import split_sentences

TIMED_SENTENCES, REFERENCE_SENTENCES = 20_000, 100_000
ROWS = [
    stages.whole_fit,
    stages.scoring,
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


def texts_of(settings: Settings) -> list[str]:
    return [record.text for record in read_records(corpus_files(settings.corpus), settings.reading)]


def fit(settings: Settings, folder: Path, in_process: bool) -> None:
    """Fit from nothing, and keep the seconds that it took."""
    shutil.rmtree(folder / "results", ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    started = time.perf_counter()
    if in_process:
        rest = settings.model_dump(exclude={"encoder", "held_out"})
        model = {"encoder": settings.encoder.name, "layer": settings.encoder.layer}
        Scorer.fit(texts_of(settings), **model, **rest).save(folder / "results/index")
    else:
        run_workflow(folder, settings)
    (folder / "seconds.json").write_text(json.dumps(time.perf_counter() - started))


def sentences_like_the_index(settings: Settings, scorer: Scorer) -> list[str]:
    texts, window = texts_of(settings), settings.sample
    random.Random(0).shuffle(texts)
    found: dict[str, None] = {}
    while texts and len(found) < TIMED_SENTENCES + REFERENCE_SENTENCES:
        batch = [sentence.text for text in texts[-1000:] for sentence in split_sentences(text)]
        del texts[-1000:]
        for text, length in zip(batch, scorer.tokenizer.encode(batch).lengths, strict=True):
            if window.min_pieces <= length <= (window.max_pieces or length):
                found[text] = None
    return list(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sentences", type=int, default=500_000)
    parser.add_argument("--configfile", type=Path, help="the default is presets/fit.yaml")
    parser.add_argument("--in-process", action="store_true", help="fit with `Scorer.fit`")
    names = [row.__name__ for row in ROWS]
    parser.add_argument("--only", nargs="+", choices=names, help="on an earlier run's indexes")
    args = parser.parse_args()
    chosen = yaml.safe_load(args.configfile.read_bytes()) if args.configfile else read_preset("fit")
    chosen["corpus"] = str(args.corpus.absolute())
    small, large = (
        load_settings(chosen, {"sample": {"max_sentences": size}})
        for size in (args.sentences // 10, args.sentences)
    )
    if not args.only:
        fit(large, args.folder / "large", args.in_process)
        fit(small, args.folder / "small", args.in_process)

    scorer = Scorer.load(args.folder / "large/results/index")
    texts = sentences_like_the_index(large, scorer)
    corpus = scorer.tokenizer.encode(texts[TIMED_SENTENCES:])
    bench = Bench(
        scorer, args.folder, corpus, iter(texts[:TIMED_SENTENCES]), large.evaluation.judge
    )
    for row in ROWS:
        if not args.only or row.__name__ in args.only:
            row(bench)
            write_csv(args.folder / "speed.csv", bench.rows)


if __name__ == "__main__":
    main()
