"""The lines of a file or of standard input: decompressed, decoded and within limits."""

import bz2
import gzip
import io
import lzma
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from bertgrams.corpus.sentences import MAX_TEXT_CHARACTERS
from bertgrams.errors import BertgramsError

STANDARD_INPUT = Path("-")
MAX_EXPANSION = 200  # prose compresses about 4 to 1
MIN_CHARACTERS_CHECKED = 20_000_000
_OPENERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.input_stream(file, compression="zstd"),
}


def expansion_limit(compressed_bytes: int) -> int:
    return max(MIN_CHARACTERS_CHECKED, MAX_EXPANSION * compressed_bytes)


def too_compressed(path: Path) -> BertgramsError:
    return BertgramsError(
        f"{path}: expands to over {MAX_EXPANSION} times its size, the limit. If it really is "
        "text, save it uncompressed."
    )


def read_lines(path: Path, encoding: str, pieces: bool = False) -> Iterator[str]:
    """Lines with their ends. With `pieces`, an overlong line comes in parts cut after a space."""
    opener = _OPENERS.get(path.suffix.lower())
    size, number, rest = 0, 0, ""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with (
            sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb") as raw,
            io.TextIOWrapper(opener(raw) if opener else raw, codec) as file,
        ):
            while line := rest + file.readline(MAX_TEXT_CHARACTERS - len(rest)):
                number, rest = number + 1, ""
                if len(line) == MAX_TEXT_CHARACTERS and not line.endswith("\n"):
                    if not pieces:
                        raise BertgramsError(
                            f"{path}: line {number} is over the limit of 10,000,000 characters"
                        )
                    cut = line.rfind(". ") + 2 if ". " in line else line.rfind(" ") + 1
                    if cut > len(line) // 2:
                        line, rest = line[:cut], line[cut:]
                # Against the bytes read so far, so that a bomb is refused at its start.
                if opener and (size := size + len(line)) > expansion_limit(raw.tell()):
                    raise too_compressed(path)
                if "\0" in line:
                    raise UnicodeError("it holds NUL characters, as UTF-16 and binary files do")
                yield line
    except UnicodeError as error:
        raise BertgramsError(
            f"{path}: not {encoding} text ({error}). Set `reading.encoding` (or --encoding) to the "
            "file's encoding, such as cp1252 or utf-16."
        ) from None
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise BertgramsError(f"{path}: cannot be read: {error}") from None
