"""From what a user names as a corpus to the list of its files."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from bertgrams.errors import BertgramsError
from bertgrams.locking import LOCK_FILE
from bertgrams.progress import log

COMPRESSIONS = {".gz", ".bz2", ".xz", ".zst"}
FORMATS = {
    ".txt": "text",
    ".text": "text",
    ".md": "text",
    ".csv": "csv",
    ".tsv": "csv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".parquet": "parquet",
}
NOT_READ = {".zip", ".tar", ".tgz", ".7z", ".pdf", ".doc", ".docx", ".xls", ".xlsx"}
_HUB = "hf://datasets/"


def _suffix(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def format_of(path: Path) -> str | None:
    if (suffix := _suffix(path)) in NOT_READ:
        raise BertgramsError(
            f"{path}: {suffix} is not read; save it as one of {', '.join(FORMATS)}"
        )
    # Data sets often name JSON Lines `.json`. In a folder, such a file is more likely metadata.
    return "jsonl" if suffix == ".json" else FORMATS.get(suffix)


def _folder_files(folder: Path) -> Iterator[Path]:
    ours = {lock.parent for lock in folder.glob(f"*/**/{LOCK_FILE}")}  # results are not corpus
    skipped: Counter[str] = Counter()
    for file in sorted(folder.rglob("*")):
        if not ours.isdisjoint(file.parents):
            continue
        hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
        about = file.stem.lower() in ("readme", "license", "licence")
        if file.is_file() and not hidden and not about:
            if _suffix(file) in FORMATS:
                yield file
            else:
                skipped[_suffix(file) or "no suffix"] += 1
    if skipped:
        log.warning("%s: files not read, by suffix: %s", folder, dict(skipped))


def _hub_files(location: str) -> list[Path]:
    """`hf://datasets/OWNER/NAME[/PATTERN]`, downloaded once into the hub's cache."""
    from huggingface_hub import snapshot_download

    owner, name, pattern, *_ = [*location.removeprefix(_HUB).split("/", 2), "", ""]
    try:
        folder = snapshot_download(  # falls back on the cache when there is no network
            f"{owner}/{name}", repo_type="dataset", allow_patterns=pattern or None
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


def _expand(location: str) -> list[Path]:
    if is_austen(location):
        from bertgrams.readers.austen import austen_files

        return austen_files()
    if location.startswith(_HUB):
        return _hub_files(location)
    path = Path(location).expanduser()
    matches = [path] if path.exists() else map(Path, sorted(glob.glob(str(path), recursive=True)))
    files = [file for m in matches for file in (_folder_files(m) if m.is_dir() else [m])]
    if path.is_dir() and not files:
        raise BertgramsError(f"{location}: the folder holds no {', '.join(FORMATS)} file")
    if not files:
        raise BertgramsError(f"{location}: no such file or folder")
    return files


def corpus_files(locations: str | Sequence[str]) -> list[Path]:
    """Files, folders, globs, hub data sets or `austen`, as absolute paths without repeats."""
    names = [locations] if isinstance(locations, str) else locations
    return list(dict.fromkeys(Path(os.path.abspath(f)) for name in names for f in _expand(name)))


def estimate_tokens(files: Sequence[Path]) -> int:
    """From sizes alone: English has about 4 bytes a word piece, and compresses about 3 to 1."""
    packed = COMPRESSIONS | {".parquet"}
    return sum(f.stat().st_size * (3 if f.suffix.lower() in packed else 1) for f in files) // 4
