"""Pools of labelled rows from many domains, in which one domain is the target."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from labelled.tasks import MAX_FIT, PER_SIDE, some

FILES = ["domains_opus_en", "domains_ewt", "domains_clinc", "authors"]
TARGETS = ["medical", "subtitles", "ted", "reviews", "assistant", "poe"]
SHARES = [0.02, 0.1]
DRAWS = 3
IN_DOMAIN = {"dev": 240, "test": 360}  # rows of each pool


@dataclass
class Pool:
    target: str
    share: float
    draw: int
    corpus: list[str]
    rows: pd.DataFrame  # `text` and `label`

    @property
    def name(self) -> str:
        return f"{self.target}.{self.share}.{self.draw}"

    @property
    def wanted(self) -> int:
        return int((self.rows.label == self.target).sum())


def read_labelled(data: Path) -> pd.DataFrame:
    files = (pd.read_parquet(data / "labelled" / f"{name}.parquet") for name in FILES)
    return pd.concat(files, ignore_index=True)[["text", "label", "split"]]


def read_pools(data: Path, split: str) -> Iterator[Pool]:
    """A target's rows come from its `split`. The other domains' come from theirs and from half of
    their training rows: one half for `dev`, and the other for `test`."""
    rows = read_labelled(data)
    train = {name: some(own, MAX_FIT) for name, own in rows[rows.split == "train"].groupby("label")}
    asked = [some(own, PER_SIDE[split]) for _, own in rows[rows.split == split].groupby("label")]
    halves = [own[int(split == "test") :: 2] for own in train.values()]
    every = pd.concat(asked + halves).drop_duplicates("text")
    for target in TARGETS:
        fresh = every[~every.text.isin(train[target].text)]
        own = fresh[(fresh.label == target) & (fresh.split == split)]
        for share in SHARES:
            for draw in range(DRAWS):
                inside = own.sample(IN_DOMAIN[split], random_state=draw)
                outside = fresh[fresh.label != target].sample(
                    round(len(inside) * (1 / share - 1)), random_state=draw
                )
                mixed = pd.concat([inside, outside]).sample(frac=1, random_state=draw)
                corpus = list(train[target].text)
                yield Pool(target, share, draw, corpus, mixed.reset_index(drop=True))


def choice_path(folder: Path, split: str, method: str, pool: Pool) -> Path:
    return folder / f"selection.{split}" / method / f"{pool.name}.json"
