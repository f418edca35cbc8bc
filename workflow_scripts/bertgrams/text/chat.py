"""The assistant's words in a conversation."""

from typing import Any

_ASSISTANT = {"assistant", "gpt", "model"}


def is_chat(value: Any) -> bool:
    """A list of messages: with `role` and `content`, or with ShareGPT's `from` and `value`."""
    return isinstance(value, list) and all(
        isinstance(turn, dict) and ("role" in turn or "from" in turn) for turn in value
    )


def assistant_text(messages: list[dict[str, Any]]) -> str:
    """A message's content may be in parts, of which only text counts."""
    own = (t for t in messages if (t.get("role") or t.get("from") or "assistant") in _ASSISTANT)
    contents = (turn.get("content") or turn.get("value") or "" for turn in own)
    return "\n".join(
        "".join(part.get("text") or "" for part in content if isinstance(part, dict))
        if isinstance(content, list)
        else str(content)
        for content in contents
    )
