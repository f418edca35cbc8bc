"""From what a user names as a corpus to the list of its files."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

lazy import huggingface_hub

from bertgrams.errors import BertgramsError
from bertgrams.locking import LOCK_FILE
from bertgrams.progress import say_once
lazy from bertgrams.readers.austen import austen_files

COMPRESSIONS = {".gz", ".bz2", ".xz", ".zst"}
FORMATS = {
    ".txt": "text",
    ".text": "text",
    ".md": "markdown",
    ".markdown": "markdown",
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
_PACKED = {".zip", ".tar", ".tgz", ".7z", ".pdf", ".doc", ".docx", ".odt", ".epub", ".xls", ".xlsx"}
_MARKED_UP = {".html", ".htm", ".xhtml", ".xml", ".rtf", ".srt", ".vtt"}
NOT_READ = _PACKED | _MARKED_UP
_HUB = "hf://datasets/"
_HUB_PARTS = re.compile(r"([^/]+/[^/@]+)(?:@(refs/(?:convert|pr)/[^/]+|[^/]+))?/?(.*)")


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def format_of(path: Path) -> str | None:
    if (suffix := _suffix(path)) in NOT_READ:
        why = ", since its markup would be scored as prose" * (suffix in _MARKED_UP)
        raise BertgramsError(
            f"{path}: {suffix} is not read{why}; save it as one of {', '.join(FORMATS)}"
        )
    # Data sets often name JSON Lines `.json`. In a folder, such a file is more likely metadata.
    return "jsonl" if suffix == ".json" else FORMATS.get(suffix)


def _walk(folder: Path, visited: set[Path], skipped: Counter[str]) -> Iterator[Path]:
    """In order of name. Links are followed, and a folder that two of them reach is read once."""
    visited.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            skipped["hidden"] += 1
        elif not path.is_dir():
            about = path.stem.lower() in ("readme", "license", "licence")
            if path.is_file() and _suffix(path) in FORMATS and not about:
                yield path
            else:
                skipped[
                    path.name if about or not path.is_file() else _suffix(path) or "no suffix"
                ] += 1
        elif (path / LOCK_FILE).exists():
            skipped["index or results"] += 1
        elif path.resolve() not in visited:
            yield from _walk(path, visited, skipped)


def _folder_files(folder: Path) -> list[Path]:
    skipped: Counter[str] = Counter()
    files = list(_walk(folder, set(), skipped))
    if skipped:
        listed = ", ".join(f"{count} {kind}" for kind, count in skipped.items())
        say_once(folder, "%s: files not read: %s", folder, listed)
    return files


def _hub_files(location: str) -> list[Path]:
    """`hf://datasets/OWNER/NAME[@REVISION][/PATTERN]`, downloaded once into the hub's cache."""
    if not (parts := _HUB_PARTS.fullmatch(location.removeprefix(_HUB))):
        raise BertgramsError(f"{location}: expected {_HUB}OWNER/NAME[@REVISION][/PATTERN]")
    name, revision, pattern = parts.groups()
    # To the hub `*` crosses folders and `**/` needs one. A pattern may also name a folder.
    wide = pattern.replace("**/", "*").rstrip("/")
    try:
        folder = huggingface_hub.snapshot_download(  # falls back on the cache when offline
            name,
            repo_type="dataset",
            revision=revision and unquote(revision),
            allow_patterns=[wide, f"{wide}/*"] if pattern else None,
        )
    except (OSError, ValueError) as error:
        raise BertgramsError(f"{location}: could not be downloaded: {error}") from error
    return _expand(os.path.join(glob.escape(folder), pattern) if pattern else folder)


def is_austen(location: str) -> bool:
    """The default corpus, unless the user has a file or folder of that name."""
    return location == "austen" and (
        not Path(location).exists() or Path(location, LOCK_FILE).exists()
    )


def is_downloaded(location: str) -> bool:
    return is_austen(location) or location.startswith(_HUB)


def _matches(pattern: Path) -> list[Path]:
    """As in a folder, a wildcard does not lead into an index or a folder of results."""
    fixed = next(own for own in (pattern, *pattern.parents) if not glob.has_magic(str(own)))
    found = map(Path, sorted(glob.glob(str(pattern), recursive=True)))
    return [
        path
        for path in found
        if not any(
            (own / LOCK_FILE).exists() for own in (path, *path.parents) if fixed in own.parents
        )
    ]


def _expand(location: str) -> list[Path]:
    if is_austen(location):
        return austen_files()
    if location.startswith(_HUB):
        return _hub_files(location)
    path = Path(location).expanduser()
    matches = [path] if path.exists() else _matches(path)
    files = [file for m in matches for file in (_folder_files(m) if m.is_dir() else [m])]
    if path.is_dir() and not files:
        raise BertgramsError(f"{location}: the folder holds no {', '.join(FORMATS)} file")
    if not files:
        raise BertgramsError(f"{location}: no such file or folder")
    return files


def listed(locations: str | Sequence[str] | None) -> list[str]:
    return [locations] if isinstance(locations, str) else list(locations or [])


def corpus_files(locations: str | Sequence[str]) -> list[Path]:
    """Files, folders, globs, hub data sets or `austen`, as paths without repeats."""
    found: dict[str, Path] = {}
    for file in (file for name in listed(locations) for file in _expand(name)):
        found.setdefault(os.path.abspath(file), file)
    return list(found.values())


def estimate_tokens(files: Sequence[Path]) -> int:
    """From sizes alone: English has about 4 bytes a word piece, and compresses about 3 to 1."""
    packed = COMPRESSIONS | {".parquet"}
    return sum(f.stat().st_size * (3 if f.suffix.lower() in packed else 1) for f in files) // 4
