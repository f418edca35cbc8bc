"""The labelled tasks: for each, the texts to fit on, the texts to score, and the truth."""

import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

MAX_FIT = 2500
PER_SIDE = {"dev": 300, "test": 400}  # of a domain's own texts, and of the others'
WITH_AND_WITHOUT_ERRORS = {1: 250, 0: 200}
PAIRS = 200
DOMAIN_FILES = ["domains_opus_en", "domains_ewt", "domains_clinc", "authors", "domains_opus_de"]
ERROR_FILES = ["errors_ewt", "errors_realec", "errors_german"]
RATING_FILES = ["ratings_restaurants", "ratings_hotels"]


@dataclass
class Task:
    """`truth` is higher for better text: for each text, or for each word where `words` is set."""

    family: str  # domains, errors, ratings or corruptions
    name: str
    split: str
    fit: list[str]
    texts: list[str]
    truth: np.ndarray
    fresh: np.ndarray  # [texts] those from the same source as `fit`, which should be uniform
    words: list[np.ndarray] | None = None  # [n, 2] characters, for each text
    given: dict[str, np.ndarray] = field(default_factory=dict)  # published predictions

    @property
    def language(self) -> str:
        return "de" if re.search("_de/|german", self.name) else "en"


def some(rows: pd.DataFrame, count: int) -> pd.DataFrame:
    """A seeded sample, in the file's order."""
    return rows.sample(min(count, len(rows)), random_state=0).sort_index()


def _domains(name: str, rows: pd.DataFrame, split: str) -> Iterator[Task]:
    labels = rows[rows.split == split].groupby("label")
    pool = pd.concat(some(own, PER_SIDE[split]) for _, own in labels)
    for label, train in rows[rows.split == "train"].groupby("label"):
        asked = pd.concat(
            [pool[pool.label == label], some(pool[pool.label != label], PER_SIDE[split])]
        )
        own, fit = (asked.label == label).to_numpy(), list(some(train, MAX_FIT).text)
        title = f"{name.removeprefix('domains_')}/{label}"
        yield Task("domains", title, split, fit, list(asked.text), own.astype(float), own)


def _errors(name: str, rows: pd.DataFrame, split: str) -> Task:
    fit = some(rows[(rows.split == "train") & (rows.label == 0)], MAX_FIT)
    asked = pd.concat(
        some(rows[(rows.split == split) & (rows.label == label)], count)
        for label, count in WITH_AND_WITHOUT_ERRORS.items()
    )
    words = [np.stack(pair, axis=1) for pair in zip(asked.starts, asked.ends, strict=True)]
    truth, clean = 1.0 - np.concatenate(list(asked.labels)), (asked.label == 0).to_numpy()
    return Task("errors", name, split, list(fit.text), list(asked.text), truth, clean, words)


def _ratings(name: str, rows: pd.DataFrame) -> Task:
    fit, asked = some(rows[rows.split == "train"], MAX_FIT), rows[rows.split == "test"]
    truth, given = asked.label.to_numpy(), {"UniEval": asked.unieval.to_numpy()}
    none = np.zeros(len(asked), bool)
    return Task("ratings", name, "test", list(fit.text), list(asked.text), truth, none, None, given)


def _fiction(path: Path) -> pd.DataFrame:
    rows = pd.read_parquet(path)
    return rows.assign(part=pd.factorize(rows.book, sort=True)[0])


def _wikitext(path: Path) -> pd.DataFrame:
    from bertgrams.text.sentences import split_sentences

    rows, article = [], 0
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for number, line in enumerate(lines):
            article += bool(re.match(r" ?= [^=]", line))
            if number % 5 == 0 and not line.lstrip().startswith("="):
                found = (sentence.text for sentence in split_sentences(line))
                rows += [(text, article) for text in found if 4 <= len(text.split()) <= 32]
    return pd.DataFrame(rows, columns=["text", "part"])


def _corruptions(name: str, rows: pd.DataFrame, split: str) -> Iterator[Task]:
    """Each tenth book or article is for `dev`, the next for `test`, and the rest are to fit on."""
    from corruptions import corrupted_texts

    fit = list(some(rows[rows.part % 10 > 1], MAX_FIT).text)
    real = list(some(rows[rows.part % 10 == (split == "test")], PAIRS).text)
    truth = np.repeat([1.0, 0.0], len(real))
    for number, (way, fakes) in enumerate(corrupted_texts(real, fit, seed=0).items()):
        fresh = truth > number  # the real half, counted once
        yield Task("corruptions", f"{name}/{way}", split, fit, real + fakes, truth, fresh)


def read_tasks(data: Path, split: str, families: list[str]) -> Iterator[Task]:
    """`data` holds `labelled/*.parquet`, `fiction.parquet` and `wikitext2.txt.gz`."""

    def rows(name: str) -> pd.DataFrame:
        return pd.read_parquet(data / "labelled" / f"{name}.parquet")

    for name in DOMAIN_FILES if "domains" in families else []:
        yield from _domains(name, rows(name), split)
    for name in ERROR_FILES if "errors" in families else []:
        yield _errors(name, rows(name), split)
    for name in RATING_FILES if "ratings" in families and split == "test" else []:
        yield _ratings(name, rows(name))
    if "corruptions" in families:
        yield from _corruptions("fiction", _fiction(data / "fiction.parquet"), split)
        yield from _corruptions("wikitext", _wikitext(data / "wikitext2.txt.gz"), split)
