"""What the timed rows share: two fitted indexes, text to time on, and a clock."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from bertgrams import Scorer
from bertgrams.text.ragged import Ragged

REPEATS = 3


def paragraphs(sentences: list[str]) -> list[str]:
    """Of eight sentences. Some run on into the next, which gives a usual mix of lengths."""
    joined = [
        text.rstrip(".") + "," if n % 4 in (1, 2) else text for n, text in enumerate(sentences)
    ]
    return [" ".join(joined[n : n + 8]) for n in range(0, len(joined), 8)]


@dataclass
class Bench:
    scorer: Scorer
    folder: Path
    corpus: Ragged  # the training split's size and kind
    unseen: Any  # an iterator of sentences; each is handed out once
    judge: str
    earlier: Path | None  # a checkout
    rows: list[dict] = field(default_factory=list)

    def index(self, size: str) -> Path:
        return self.folder / size / "index"

    def fresh(self, count: int) -> list[str]:
        texts = list(islice(self.unseen, count))
        if len(texts) < count:
            raise SystemExit("the corpus is too small to time each piece of work on fresh text")
        return texts

    def seconds(self, work: Callable[[], Any]) -> float:
        started = time.perf_counter()
        work()
        if self.scorer.encoder.device.type == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - started

    def per_text(self, count: int, *works: Callable[[list[str]], Any]) -> list[float]:
        """Median seconds a text, after a warm-up. Rivals take turns on the same fresh texts."""
        rounds = []
        for size in [min(count, 8)] + [count] * REPEATS:
            texts = self.fresh(size)
            rounds.append(
                [self.seconds(lambda work=work, texts=texts: work(texts)) / size for work in works]
            )
        return [sorted(times)[REPEATS // 2] for times in zip(*rounds[1:], strict=True)]

    def record(
        self, work: str, ours: float, peer: str = "", theirs: float | None = None, note: str = ""
    ) -> None:
        row = {"work": work, "seconds": ours, "peer": peer, "peer_seconds": theirs}
        self.rows.append(row | {"times_faster": theirs and theirs / ours, "note": note})
        print(self.rows[-1], flush=True)
