"""The lines of a file or of standard input: decompressed, decoded and within limits."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from compression import zstd
from pathlib import Path
from typing import Any, Literal

from bertgrams.errors import BertgramsError
from bertgrams.progress import log
from bertgrams.text.sentences import MAX_TEXT_CHARACTERS

Overlong = Literal["refuse", "cut", "skip"]
STANDARD_INPUT = Path("-")
MAX_EXPANSION = 200  # prose compresses about 4 to 1
MIN_CHARACTERS_CHECKED = 20_000_000
_OPENERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": zstd.open,
}


def expansion_limit(compressed_bytes: int) -> int:
    return max(MIN_CHARACTERS_CHECKED, MAX_EXPANSION * compressed_bytes)


def too_compressed(path: Path) -> BertgramsError:
    return BertgramsError(
        f"{path}: expands to over {MAX_EXPANSION} times its size, the limit. If it really is "
        "text, save it uncompressed."
    )


def _chunks(path: Path, encoding: str) -> Iterator[str]:
    """Lines with their ends; one that is over the limit comes in chunks of that length."""
    opener, size = _OPENERS.get(path.suffix.lower()), 0
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as raw:
            stream: Any = opener(raw) if opener else raw
            data = io.BufferedReader(stream, 1 << 16)
            # A carriage return ends a line only in a file that has few line feeds, as on old Macs.
            returns, feeds = map(data.peek().count, (b"\r", b"\n"))
            file = io.TextIOWrapper(data, codec, newline=None if returns > 2 * feeds else "\n")
            while chunk := file.readline(MAX_TEXT_CHARACTERS):
                # Against the bytes read so far, so that a bomb is refused at its start.
                if opener and (size := size + len(chunk)) > expansion_limit(raw.tell()):
                    raise too_compressed(path)
                if "\0" in chunk:
                    raise UnicodeError("it holds NUL characters, as UTF-16 and binary files do")
                yield chunk.rstrip("\r\n") + "\n" if chunk.endswith("\r\n") else chunk
    except UnicodeError as error:
        raise BertgramsError(
            f"{path}: not {encoding} text ({error}). Set `reading.encoding` (or --encoding) to the "
            "file's encoding, such as cp1252 or utf-16."
        ) from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError) as error:
        raise BertgramsError(f"{path}: cannot be read: {error}") from None


def _unfinished(chunk: str) -> bool:
    return len(chunk) == MAX_TEXT_CHARACTERS and not chunk.endswith("\n")


def read_lines(path: Path, encoding: str, overlong: Overlong = "refuse") -> Iterator[str]:
    """Lines with their ends. An overlong one may be cut between sentences, or left blank."""
    chunks = _chunks(path, encoding)
    for number, line in enumerate(chunks, 1):
        if _unfinished(line):
            fault = f"{path}: line {number} is over the limit of 10,000,000 characters"
            if overlong == "refuse":
                raise BertgramsError(fault)
            rest = ""
            while _unfinished(line):
                if overlong == "cut":
                    end = line.rfind(". ") + 2 if ". " in line else len(line)
                    yield rest + line[:end]
                    rest = line[end:]
                line = next(chunks, "")
            if overlong == "skip":
                log.warning("%s; skipped", fault)
            line = rest + line if overlong == "cut" else "\n"
        yield line
