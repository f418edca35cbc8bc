"""A reward function for TRL's GRPO and RLOO trainers."""

import os
from collections.abc import Sequence
from typing import Any

from bertgrams.scoring.reward import Reward
from bertgrams.text.chat import answer_start, assistant_text


class TRLReward:
    """With `with_prompt`, a plain-text prompt is scored with its completion, as one text: use it
    when completions finish the prompt's sentence."""

    def __init__(
        self,
        index: str | os.PathLike[str],
        kind: str = "guarded",
        device: str = "auto",
        with_prompt: bool = False,
        encoder: str | None = None,
    ) -> None:
        self.reward, self.with_prompt = Reward(index, kind, device, encoder), with_prompt
        self.__name__ = f"bertgrams_{kind}"

    def __call__(
        self, prompts: Sequence[Any] = (), completions: Sequence[Any] = (), **_: Any
    ) -> list[float]:
        texts = [own if isinstance(own, str) else assistant_text(own) for own in completions]
        if self.with_prompt:  # an empty completion earns nothing, however good its prompt
            texts = [
                prompt + text
                if isinstance(prompt, str) and text.strip() and not answer_start(text)
                else text
                for prompt, text in zip(prompts, texts, strict=True)
            ]
        return self.reward(texts)
