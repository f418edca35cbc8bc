"""Comparing generators with each other and with real text, at one sample size."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bertgrams import __version__
from bertgrams.errors import BertgramsError
from bertgrams.evaluation.measures import measure_samples
from bertgrams.evaluation.perplexity import Judge
from bertgrams.evaluation.rouge import NearestSentences
from bertgrams.progress import log
from bertgrams.scoring.scorer import Scorer
from bertgrams.shipped import read_defaults
from bertgrams.text.batches import checked_texts
from bertgrams.text.normalise import normalise

FEWEST = 4
MAX_CORPUS_REFERENCES = 50_000
REAL = "real text"
PRECISIONS = {"fp32": "float32", "bf16": "bfloat16", "int8": "int8"}
JUDGE: str = read_defaults()["evaluation"]["judge"]


def _common_size(sets: Mapping[str, list[str]], size: int | None) -> int:
    name = min(sets, key=lambda name: len(sets[name]))
    if len(sets[name]) < max(FEWEST, size or 0):
        raise BertgramsError(
            f"{name} has {len(sets[name])} texts; it needs {max(FEWEST, size or 0)}"
        )
    if size is not None and size < FEWEST:
        raise BertgramsError(f"the size must be at least {FEWEST}")
    if size is None and any(len(sets[other]) > len(sets[name]) for other in sets if other != REAL):
        log.info("comparing %d texts of each, as many as %s has", len(sets[name]), name)
    return size or len(sets[name])


def _corpus_references(scorer: Scorer) -> NearestSentences | None:
    if scorer.index.examples is None:
        return None
    sentences = scorer.index.examples["sentence"].unique()
    return NearestSentences(sentences[:: -(-len(sentences) // MAX_CORPUS_REFERENCES)].to_pylist())


def _signature(scorer: Scorer, **others: Any) -> str:
    manifest, spec = scorer.index.manifest, scorer.encoder.spec
    facts = {
        "corpus": manifest["corpus"]["fingerprint"][:8],
        "encoder": Path(spec.name).name + (f"@{spec.revision[:8]}" if spec.revision else ""),
        "layer": spec.layer,
        "k": manifest["k"],
        "gamma": manifest["gamma"],
        "precision": PRECISIONS[scorer.encoder.precision],
    }
    return "|".join(
        f"{name}:{value}" for name, value in (facts | others | {"version": __version__}).items()
    )


def evaluate(
    scorer: Scorer,
    samples: Mapping[str, Iterable[str]],
    *,
    real: Iterable[str] | None = None,
    references: Iterable[str] | None = None,
    judge: str | None = JUDGE,
    size: int | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """A row for each named set of samples, then one for real text. Each measure has `_low` and
    `_high` beside it. `references`, one for each sample, replace the corpus for ROUGE."""
    if not isinstance(samples, Mapping) or not samples or REAL in samples:
        raise BertgramsError(f"give the samples as a dict of lists, by names other than '{REAL}'")
    sets = {name: list(checked_texts(texts)) for name, texts in samples.items()}
    given = None if references is None else list(checked_texts(references))
    for name, texts in sets.items():
        if texts and not "".join(texts).strip():
            raise BertgramsError(f"every text of {name} is empty")
        if given is not None and len(texts) != len(given):
            raise BertgramsError(f"{name} has {len(texts)} samples for {len(given)} references")
    sets[REAL] = scorer.index.real if real is None else list(checked_texts(real))
    size = _common_size(sets, size)
    judge = None if judge == "none" else judge
    model = (
        Judge(judge, None, str(scorer.encoder.device), scorer.encoder.precision) if judge else None
    )
    nearest = _corpus_references(scorer) if given is None else None
    against = "references" if given else "corpus" if nearest else "none"
    signature = _signature(
        scorer, judge=Path(judge or "none").name, rouge=against, n=size, seed=seed
    )
    rows = []
    for name, texts in sets.items():
        rng = np.random.default_rng(seed)  # so that a row does not depend on the other rows
        chosen = np.sort(rng.permutation(len(texts))[:size])
        texts, targets = [texts[n] for n in chosen], None
        if nearest:
            targets = nearest([normalise(text).text for text in texts])
        elif given and name != REAL:
            targets = [[normalise(given[n]).text] for n in chosen]
        row: dict[str, Any] = {"model": name}
        estimates = measure_samples(scorer, texts, targets, model, rng)
        row |= {measure: estimate[0] for measure, estimate in estimates.items()}
        for measure, (_, low, high) in estimates.items():
            row |= {f"{measure}_low": low, f"{measure}_high": high}
        rows.append(row | {"samples": size, "signature": signature})
    return rows
