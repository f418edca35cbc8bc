"""One number for each text, from an object that any thread or process can call."""

import os
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path

from bertgrams.errors import BertgramsError
from bertgrams.hardware import available_device
from bertgrams.hub import describe_model, model_folder
from bertgrams.index.folder import read_manifest
from bertgrams.scoring.guarded import Guarded
from bertgrams.scoring.scorer import Scorer
from bertgrams.text.batches import checked_texts, text_batches
from bertgrams.text.chat import answer_start

KINDS = ("guarded", "typicality", "fluency", "likeness", "reward", "bleu")
_LACKING = {"likeness": "it comes from format 1; fit it again", "bleu": "it was exported"}


class _Desk:
    """One scorer, for all the threads of a process. Calls that arrive while it is busy are then
    scored together, which is several times faster than one by one."""

    def __init__(self, index: str, device: str, encoder: str | None) -> None:
        self.index, self.device, self.encoder = index, device, encoder
        self.scorer: Scorer | None = None
        self.turn, self.busy = threading.Condition(), False
        self.waiting: list[tuple[list[str], Future[list[dict[str, float]]]]] = []

    def _score(self, texts: list[str]) -> list[dict[str, float]]:
        if self.scorer is None:
            self.scorer = Scorer.load(
                self.index, available_device(self.device), encoder=self.encoder
            )
        rows = []
        for batch in text_batches(texts):
            measured = self.scorer.measure(batch)
            guarded = Guarded.of(self.scorer.measurer, batch, measured).texts
            columns = self.scorer.summarise(measured) | {"guarded": guarded}
            rows += [
                {kind: float(own[n]) for kind, own in columns.items()} for n in range(len(batch))
            ]
        return rows

    def score(self, texts: list[str]) -> list[dict[str, float]]:
        mine: Future[list[dict[str, float]]] = Future()
        # Not a plain lock: a caller whose answer is ready must not queue behind the next batch.
        with self.turn:
            self.waiting.append((texts, mine))
            self.turn.wait_for(lambda: mine.done() or not self.busy)
            if mine.done():
                return mine.result()
            others = [call for call in self.waiting if call[1] is not mine]
            self.waiting, self.busy = [], True
        try:
            rows = iter(self._score([text for own, _ in others for text in own] + texts))
            for own, future in others:
                future.set_result([next(rows) for _ in own])
            return list(rows)
        except BertgramsError:  # perhaps another caller's text: each then scores its own
            return self._score(texts)
        finally:
            with self.turn:
                self.busy = False
                self.turn.notify_all()


_DESKS: dict[tuple[object, ...], _Desk] = {}
os.register_at_fork(after_in_child=_DESKS.clear)


@dataclass
class Reward:
    """`Reward(index)(texts)` gives a float from 0 to 1 for each text. It pickles as a path."""

    index: str | os.PathLike[str]
    kind: str = "guarded"
    device: str = "auto"
    encoder: str | None = None  # where the index's encoder is now, if it has moved
    answer_only: bool = True  # leave out a model's reasoning, in `<think>` tags

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise BertgramsError(f"kind must be one of {', '.join(KINDS)}, not '{self.kind}'")
        self.index = os.path.abspath(Path(self.index).expanduser())
        # Read now, so that a wrong path fails before training, and a refitted index is reloaded.
        manifest = read_manifest(Path(self.index))
        if self.kind in _LACKING and self.kind not in manifest["files"]:
            raise BertgramsError(f"{self.index} has no {self.kind}: {_LACKING[self.kind]}")
        if self.encoder:
            self.encoder = describe_model(os.fspath(self.encoder))["name"]
        else:
            model_folder(manifest["encoder"]["name"], manifest["encoder"]["revision"])
        self._key = self.index, self.device, self.encoder, str(manifest)

    def all_kinds(self, texts: str | Iterable[str]) -> list[dict[str, float]]:
        desk = _DESKS.setdefault(self._key, _Desk(*self._key[:3]))
        given = checked_texts(texts)
        return desk.score([t[answer_start(t) :] if self.answer_only else t for t in given])

    def __call__(self, texts: str | Iterable[str]) -> list[float]:
        return [row[self.kind] for row in self.all_kinds(texts)]

    def column(self, texts: Iterable[str]) -> dict[str, list[float]]:
        """The scores under the name of their kind, as `datasets.Dataset.map` takes them."""
        return {self.kind: self(texts)}
