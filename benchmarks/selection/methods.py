"""Each way to rank a pool against a corpus. A method returns a score for each row."""

import json
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from labelled.rivals import NEIGHBOURS, minilm_embedder

_VECTORS: dict[str, np.ndarray] = {}


def _words(text: str) -> list[str]:
    return re.findall(r"\w+|[^\w\s]", text.lower())


def moore_lewis(corpus: list[str], pool: list[str]) -> np.ndarray:
    """The mean log-ratio of two unigram models, the corpus's smoothed towards the pool's."""
    rows = [*map(_words, pool)]
    own, general = Counter(_words(" ".join(corpus))), Counter(w for row in rows for w in row)
    sizes = own.total() + len(own), general.total()
    ratios = {w: np.log((own[w] * sizes[1] / n + len(own)) / sizes[0]) for w, n in general.items()}
    return np.array([sum(map(ratios.__getitem__, row)) / max(len(row), 1) for row in rows])


def minilm(corpus: list[str], pool: list[str]) -> np.ndarray:
    if new := [text for text in dict.fromkeys(corpus + pool) if text not in _VECTORS]:
        _VECTORS.update(zip(new, minilm_embedder("en")(new), strict=True))
    own, rows = (np.stack([_VECTORS[text] for text in texts]) for texts in (corpus, pool))
    return np.partition(rows @ own.T, -NEIGHBOURS)[:, -NEIGHBOURS:].mean(1)


def dsir(corpus: list[str], pool: list[str], processes: int = 1) -> np.ndarray:
    """Its importance weights, of which the largest are taken: sampling by them is less precise.
    Its least length is 100 words, which no row here has, so that is not applied."""
    from data_selection import HashedNgramDSIR

    with tempfile.TemporaryDirectory() as folder:
        for name, texts in ("corpus", corpus), ("pool", pool):
            Path(folder, name).write_text("".join(json.dumps({"text": t}) + "\n" for t in texts))
        model = HashedNgramDSIR(
            [f"{folder}/pool"], [f"{folder}/corpus"], f"{folder}/cache", num_proc=processes
        )
        model.fit_importance_estimator(num_tokens_to_fit="auto")
        model.compute_importance_weights()
        weights = np.empty(len(pool))
        for part in range(processes):  # each takes every so many rows
            weights[part::processes] = np.load(f"{model.log_importance_weights_dir}/{part}.npy")
        return weights


def fasttext(
    corpus: list[str], pool: list[str], epochs: int = 25, rate: float = 0.1, negatives: int = 4
) -> np.ndarray:
    """A classifier of words and pairs, on the corpus against `negatives` times as many pool rows.
    Two are trained, on either half of the pool, so that none scores a row that it has seen."""
    import fasttext

    lines, scores = [" ".join(_words(text)) for text in pool], np.empty(len(pool))
    own = [f"__label__in {' '.join(_words(text))}" for text in corpus]
    rng = np.random.default_rng(0)
    for half in (0, 1):
        others = lines[1 - half :: 2]
        chosen = rng.permutation(len(others))[: negatives * len(own)]
        examples = own + [f"__label__out {others[n]}" for n in chosen]
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines(f"{examples[n]}\n" for n in rng.permutation(len(examples)))
            file.flush()
            # With fewer than eleven threads, version 0.9.3 leaves some weights uninitialised.
            model = fasttext.train_supervised(
                file.name, epoch=epochs, lr=rate, wordNgrams=2, bucket=200_000, thread=11, verbose=0
            )
        labels, chances = model.predict(lines[half::2], k=2)
        scores[half::2] = [
            np.log(p[names.index("__label__in")] / p[names.index("__label__out")])
            for names, p in zip(labels, chances, strict=True)
        ]
    return scores


RIVALS = {"DSIR": dsir, "fastText": fasttext, "Moore-Lewis": moore_lewis, "MiniLM": minilm}
