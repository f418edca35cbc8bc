"""How well each score tells real test sentences from spoilt ones, and how well it is calibrated.

Fits an index and a GRU with the workflow, in FOLDER, and writes four tables there.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from corruptions import aucs, corrupted
from fits import run_workflow

from bertgrams import Scorer
from bertgrams.evaluation.perplexity import Judge
from bertgrams.fitting.splits import read_pieces
from bertgrams.policy.files import load_policy
from bertgrams.policy.likelihood import log_likelihoods
from bertgrams.policy.reranking import typicalities
from bertgrams.settings import load_settings
from bertgrams.storage import map_arrays
from bertgrams.tables import write_csv
from bertgrams.text.ragged import Ragged

SENTENCES_PER_BAND = 5000
Score = Callable[[Ragged], np.ndarray]


def fit(args: argparse.Namespace, k: int) -> Path:
    total = args.train + args.calibration + args.test
    sample = {"min_pieces": 4, "max_pieces": args.max_pieces, "max_sentences": total}
    sample |= {
        f"{name}_share": (getattr(args, name) + 0.1) / total for name in ("calibration", "test")
    }
    settings = {
        "corpus": str(args.corpus.absolute()),
        "sample": sample,
        "index": {"k": k},
        "pretrain": {"patience": 2},
    }
    return run_workflow(args.folder, load_settings(settings), ["results/policies/ml.safetensors"])


def ngram_model(scorer: Scorer, held_out: Ragged) -> Score:
    """A 4-gram model with Jelinek-Mercer smoothing; EM fits its weights on held-out text."""
    table = scorer.index.bleu

    def components(batch: Ragged) -> tuple[np.ndarray, np.ndarray]:
        counts = table.counts(batch)
        contexts = np.roll(counts[:-1], 1, axis=1) * (batch.position > 0)
        uniform = np.full(len(batch.ids), 1 / scorer.tokenizer.size)
        chances = [uniform, counts[0] / table.totals[0].sum(), *(counts[1:] / contexts.clip(1))]
        # Weights depend on the longest context that the corpus has, and on how often it has it.
        known = (contexts > 0).sum(0)
        support = (
            np.log2(contexts[known - 1, np.arange(len(known))].clip(1)).astype(int).clip(max=7)
        )
        return np.stack(chances, axis=1), known * 8 + support

    (chances, group), weights = components(held_out), np.full((32, 5), 0.2)
    for _ in range(20):
        shares, totals = weights[group] * chances, np.full_like(weights, 0.01)
        np.add.at(totals, group, shares / shares.sum(1, keepdims=True))
        weights = totals / totals.sum(1, keepdims=True)

    def score(batch: Ragged) -> np.ndarray:
        chances, group = components(batch)
        return batch.means(np.log((weights[group] * chances).sum(1)))

    return score


def scores(scorer: Scorer, results: Path) -> dict[str, Score]:
    policy, _ = load_policy(results / "policies/ml.safetensors")
    judge = Judge(load_settings().evaluation.judge)

    def gru(batch: Ragged) -> np.ndarray:
        known = policy.words_of(batch.ids) < policy.size
        return batch.means(
            np.where(known, log_likelihoods(policy, batch), -np.log(policy.counts.sum().item()))
        )

    return {
        **{name: partial(typicalities, scorer, name=name) for name in ("fluency", "typicality")},
        "the paper's reward": lambda batch: batch.means(scorer.measure_pieces(batch).reward),
        "BLEU": scorer.index.bleu.score,
        "4-gram model": ngram_model(scorer, read_pieces(results / "fit/main/calibration.parquet")),
        "GRU": gru,
        "GPT-2": lambda batch: -np.divide(*judge.losses(scorer.tokenizer.decode(batch))),
    }


def uniformity(scorer: Scorer, test: Ragged) -> list[dict]:
    values, rows, shortest = typicalities(scorer, test), [], test.lengths.min()
    for length in np.unique(test.lengths):
        band = (test.lengths >= shortest) & (test.lengths <= length)
        rest = np.sum(test.lengths > length)
        if rest == 0 or min(band.sum(), rest) >= SENTENCES_PER_BAND:
            shares = {
                f"below_{level}": np.mean(values[band] < level) for level in (0.01, 0.05, 0.5)
            }
            rows.append({"pieces": f"{shortest} to {length}", "sentences": band.sum()} | shares)
            shortest = length + 1
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    sizes = {
        "train": 50_000,
        "calibration": 16_000,
        "test": 12_000,
        "pairs": 1000,
        "max-pieces": 40,
    }
    for name, default in sizes.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--ks", type=int, nargs="*", default=[], help="other values of K to try")
    args, usual = parser.parse_args(), load_settings().index.k
    results = fit(args, usual)
    scorer, test = Scorer.load(results / "index"), read_pieces(results / "fit/main/test.parquet")
    real, counts = test[: args.pairs], map_arrays(results / "fit/main/counts.safetensors")["counts"]
    spoilt = corrupted(real, counts, scorer.tokenizer.backend.token_to_id("."), seed=0)

    def trial(score: Score) -> dict[str, float]:
        started, own = time.perf_counter(), score(real)
        speed = {"sentences_per_second": round(len(real) / (time.perf_counter() - started))}
        return aucs(score, own, spoilt) | speed

    rows = [{"score": name} | trial(score) for name, score in scores(scorer, results).items()]
    write_csv(args.folder / "auc.csv", rows)
    write_csv(args.folder / "uniformity.csv", uniformity(scorer, test))
    rows = []
    for k in [*args.ks, usual]:  # the usual index is the one that stays
        index = fit(args, k) / "index"
        size = {"k": k, "megabytes": sum(path.stat().st_size for path in index.iterdir()) / 1e6}
        rows.append(size | trial(partial(typicalities, Scorer.load(index))))
    write_csv(args.folder / "sizes.csv", rows)


if __name__ == "__main__":
    main()
