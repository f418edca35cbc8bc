"""A reward function for TRL's GRPO and RLOO trainers."""

import os
from collections.abc import Sequence
from typing import Any

from bertgrams.scoring.reward import Reward


def _text(message: Any, role: str | None) -> str:
    """Of a string, or of a conversation's messages by one role, whose content may be in parts."""
    if isinstance(message, str):
        return message
    contents = [turn.get("content") or "" for turn in message if turn.get("role", role) == role]
    return "\n".join(
        content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
        for content in contents
    )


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
        texts = [_text(completion, "assistant") for completion in completions]
        if self.with_prompt:  # an empty completion earns nothing, however good its prompt
            texts = [
                prompt + text if isinstance(prompt, str) and text.strip() else text
                for prompt, text in zip(prompts, texts, strict=True)
            ]
        return self.reward(texts)
