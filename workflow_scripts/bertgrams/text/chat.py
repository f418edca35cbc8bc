"""The assistant's words in a conversation."""

from typing import Any

THOUGHT, END_OF_THOUGHT = "<think>", "</think>"
_ASSISTANT = {"assistant", "gpt", "chatgpt", "model", "bot", "chatbot", "ai"}


def is_chat(value: Any) -> bool:
    """A list of messages: with `role` and `content`, or with ShareGPT's `from` and `value`."""
    return isinstance(value, list) and all(
        isinstance(turn, dict) and ("role" in turn or "from" in turn) for turn in value
    )


def _plain(content: Any) -> str:
    """A message's content may be in parts, of which only text counts."""
    if isinstance(content, list):
        return "".join(map(_plain, content))
    return _plain(content.get("text")) if isinstance(content, dict) else str(content or "")


def _role(turn: dict[str, Any]) -> str:
    return str(turn.get("role") or turn.get("from") or "assistant").casefold()


def first_question(messages: list[dict[str, Any]]) -> str:
    asked = (turn for turn in messages if _role(turn) in ("user", "human"))
    return next((_plain(turn.get("content") or turn.get("value")) for turn in asked), "")


def assistant_text(messages: list[dict[str, Any]]) -> str:
    return "\n".join(
        _plain(turn.get("content") or turn.get("value"))
        for turn in messages
        if _role(turn) in _ASSISTANT
    )


def answer_start(text: str) -> int:
    """Where a model's answer begins, after any reasoning. Reasoning that never ends has none."""
    start = text.rfind(END_OF_THOUGHT) + len(END_OF_THOUGHT) if END_OF_THOUGHT in text else 0
    if text[start:].lstrip().startswith(THOUGHT):
        return len(text)
    return len(text) - len(text[start:].lstrip()) if start else 0
