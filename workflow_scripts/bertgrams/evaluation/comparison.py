"""Comparing generators with each other and with real text."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bertgrams import __version__
from bertgrams.errors import BertgramsError
from bertgrams.evaluation.measures import measure_samples
from bertgrams.evaluation.perplexity import Judge
from bertgrams.evaluation.real_text import real_like
from bertgrams.evaluation.rouge import NearestSentences
from bertgrams.scoring.scorer import Scorer
from bertgrams.shipped import read_defaults
from bertgrams.text.batches import checked_texts
from bertgrams.text.normalise import normalise

FEWEST = 4
MOST_REAL = 200  # texts, or as many as the largest set of samples has
MAX_CORPUS_REFERENCES = 50_000
REAL = "real text"
PRECISIONS = {"fp32": "float32", "bf16": "bfloat16", "int8": "int8"}
JUDGE: str = read_defaults()["evaluation"]["judge"]


def _kept(name: str, texts: list[str], size: int | None, seed: int) -> np.ndarray:
    """The places of the samples that are measured: none that is empty, and at most `size`."""
    places = np.flatnonzero([bool(normalise(text).text) for text in texts])
    if texts and not len(places):
        raise BertgramsError(f"every text of {name} is empty")
    if len(places) < (needed := max(FEWEST, size or 0)):
        raise BertgramsError(f"{name} has {len(places)} texts; it needs {needed}")
    order = np.random.default_rng(seed).permutation(len(texts))  # the same for sets that pair up
    return np.sort(order[np.isin(order, places)][:size])


def _p_value(first: pd.Series, other: pd.Series, paired: bool) -> float:
    """Of Student's test that two systems have one mean. Each series is indexed by place."""
    with warnings.catch_warnings(action="ignore"):  # about equal values, which are no evidence
        if paired:
            found = stats.ttest_rel(*first.align(other, "inner"))
        else:
            found = stats.ttest_ind(first, other, equal_var=False)
    return float(np.nan_to_num(found.pvalue, nan=1))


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
    `_high` beside it, and some have `_p`, from a test against the first set. Empty samples are
    counted and left out. `references`, one for each sample, replace the corpus for ROUGE."""
    if not isinstance(samples, Mapping) or not samples or REAL in samples:
        raise BertgramsError(f"give the samples as a dict of lists, by names other than '{REAL}'")
    if size is not None and size < FEWEST:
        raise BertgramsError(f"the size must be at least {FEWEST}")
    sets = {name: list(checked_texts(texts)) for name, texts in samples.items()}
    given = None if references is None else list(checked_texts(references))
    for name, texts in sets.items():
        if given is not None and len(texts) != len(given):
            raise BertgramsError(f"{name} has {len(texts)} samples for {len(given)} references")
    kept = {name: _kept(name, texts, size, seed) for name, texts in sets.items()}
    if real is None:
        every = [sets[name][n] for name, places in kept.items() for n in places]
        sets[REAL], joined = real_like(scorer, every, seed)
    else:
        sets[REAL], joined = list(checked_texts(real)), False
    kept[REAL] = _kept(REAL, sets[REAL], None, seed)
    most = max(MOST_REAL, *(len(kept[name]) for name in samples))
    kept[REAL] = np.sort(np.random.default_rng(seed).permutation(kept[REAL])[: size or most])
    compared, judge = min(map(len, kept.values())), None if judge == "none" else judge
    model = (
        Judge(judge, None, str(scorer.encoder.device), scorer.encoder.precision) if judge else None
    )
    nearest = _corpus_references(scorer) if given is None else None
    signature = _signature(
        scorer,
        judge=Path(judge or "none").name,
        reads="sentences" if joined else "texts",
        rouge="references" if given else "corpus" if nearest else "none",
        n=compared,
        seed=seed,
    )
    rows, first, first_name = [], dict[str, pd.Series](), next(iter(sets))
    for name, places in kept.items():
        texts, targets = [sets[name][n] for n in places], None
        if nearest:
            targets = nearest([normalise(text).text for text in texts])
        elif given and name != REAL:
            targets = [[normalise(given[n]).text] for n in places]
        rng = np.random.default_rng(seed)  # so that a row does not depend on the other rows
        estimates, each = measure_samples(scorer, texts, targets, model, compared, joined, rng)
        row: dict[str, Any] = {"model": name} | {key: own[0] for key, own in estimates.items()}
        for measure, (_, low, high) in estimates.items():
            row |= {f"{measure}_low": low, f"{measure}_high": high}
        empty = sum(not normalise(text).text for text in sets[name])
        row |= {"samples": len(texts), "signature": signature, "empty": empty, "compared": compared}
        values = {measure: pd.Series(own, places) for measure, own in each.items()}
        first = first or values
        if name not in (first_name, REAL):
            paired = len(sets[name]) == len(sets[first_name])
            row |= {f"{key}_p": _p_value(first[key], values[key], paired) for key in values}
            row["test"] = "paired" if paired else "unpaired"
        rows.append(row)
    return rows
