"""Prompts, from files that may hold their answers too."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from bertgrams.progress import say_once
from bertgrams.readers.files import read_records
from bertgrams.readers.records import CHAT_COLUMNS, Record
from bertgrams.text.chat import first_question, is_chat

if TYPE_CHECKING:
    from bertgrams.settings import Reading

PROMPT_COLUMNS = ("prompt", "question", "instruction", *CHAT_COLUMNS)


def _prompt(record: Record, named: str | None) -> str:
    cells = {name.strip().lower(): value for name, value in record.cells.items()}
    for name in [named.strip().lower()] if named else PROMPT_COLUMNS:
        if isinstance(value := cells.get(name), str) or is_chat(value):
            say_once("prompts", "%s: the prompts are in the column %r", record.source, name)
            return first_question(value) if isinstance(value, list) else str(value)
    return record.text


def read_prompts(files: Iterable[Path], reading: Reading) -> list[str]:
    found = (_prompt(record, reading.column) for record in read_records(files, reading))
    return [prompt for prompt in found if prompt.strip()]
