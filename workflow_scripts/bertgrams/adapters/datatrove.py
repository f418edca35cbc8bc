"""A filter for datatrove's pipelines. It needs the `datatrove` extra."""

import os
from typing import Any

from datatrove.pipeline.filters.base_filter import BaseFilter

from bertgrams.scoring.reward import Reward


class BertgramsFilter(BaseFilter):
    """Keeps the documents whose score of this `kind` is at least `threshold`, and notes it in their
    metadata as `bertgrams_typicality` or the like. By default 95% of the corpus's kind stay."""

    name = "bertgrams"

    def __init__(
        self,
        index: str | os.PathLike[str],
        threshold: float = 0.05,
        kind: str = "typicality",
        device: str = "auto",
        encoder: str | None = None,
        exclusion_writer: Any = None,
        batch_size: int = 256,
    ) -> None:
        super().__init__(exclusion_writer, batch_size)
        self.reward = Reward(index, kind, device, encoder, answer_only=False)
        self.threshold = threshold

    def filter_batch(self, batch: list[Any]) -> list[bool | tuple[bool, str]]:
        scores, kind = self.reward([document.text for document in batch]), self.reward.kind
        for document, score in zip(batch, scores, strict=True):
            document.metadata[f"bertgrams_{kind}"] = score
        return [score >= self.threshold or (False, f"low_{kind}") for score in scores]

    def filter(self, doc: Any) -> bool | tuple[bool, str]:
        return self.filter_batch([doc])[0]
