"""An index on disk: files named by their content, and a manifest that is replaced last.

A reader sees the old index or the new one, whenever a writer is killed or its disk fills.
"""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bertgrams.errors import BertgramsError
from bertgrams.locking import LOCK_FILE, lock
from bertgrams.storage import (
    atomic,
    byte_blocks,
    checksum,
    fingerprint,
    map_bytes,
    read_json,
    write_json,
)

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
PARTS = {
    "centroids": "safetensors",
    "bleu": "safetensors",
    "calibration": "safetensors",
    "likeness": "safetensors",
    "own_side": "safetensors",
    "background": "safetensors",
    "passages": "parquet",
    "examples": "parquet",
    "real": "parquet",
}
SENTENCE_PARTS = ("examples", "real", "passages")
OPTIONAL_PARTS = (*SENTENCE_PARTS, "own_side", "background")  # scoring does not need them
_PART_FILE = re.compile(
    rf"\.?({'|'.join(PARTS)})-[0-9a-f]{{16}}\.(safetensors|parquet)(\.partial)?"
)
_BOOKKEEPING = {LOCK_FILE, ".built", "..built.partial", f".{MANIFEST}.partial"}


def part_file(folder: Path, part: str, digest: str) -> Path:
    return folder / f"{part}-{digest}.{PARTS[part]}"


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise BertgramsError(f"{folder} is not an index, or is half-written: {path} is missing")
    try:
        manifest = read_json(path)
        version, stated = manifest["bertgrams_index"], manifest.pop("checksum")
    except ValueError, KeyError, TypeError, RecursionError:
        raise BertgramsError(f"{path} is damaged, or is not the manifest of an index") from None
    if version not in range(1, FORMAT_VERSION + 1):
        raise BertgramsError(
            f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}: "
            "upgrade bertgrams"
        )
    if stated != fingerprint(manifest):
        raise BertgramsError(f"{path} is damaged or was edited: its checksum is wrong")
    return manifest


def index_fingerprint(folder: Path) -> str | None:
    """What `publish` returned for the index that is there now, if any is."""
    try:
        return fingerprint(read_manifest(folder))
    except BertgramsError:
        return None


def open_parts(folder: Path, manifest: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """The mapped bytes of each part, after checking all of them."""
    parts = {}
    for part in (part for part in PARTS if part in manifest["files"]):
        digest = manifest["files"][part]
        path = part_file(folder, part, digest)
        if not path.is_file() and part in OPTIONAL_PARTS:
            continue
        if not path.is_file() or checksum(path) != digest:
            fault = "truncated or damaged" if path.is_file() else "missing"
            raise BertgramsError(f"{path} is {fault}; copy or fit the index again")
        parts[part] = map_bytes(path)
    return parts


def index_files(folder: Path) -> list[Path]:
    """Those that `publish` writes, and none of the user's."""
    return [
        p
        for p in folder.glob("*")
        if p.name in {MANIFEST, *_BOOKKEEPING} or _PART_FILE.fullmatch(p.name)
    ]


def check_destination(folder: Path) -> None:
    """Refuse a folder that holds anything but an index, whole or half-written."""
    if not folder.exists():
        return
    if folder.is_dir():
        names = {path.name for path in folder.iterdir()} - _BOOKKEEPING
        foreign = {name for name in names if not _PART_FILE.fullmatch(name)}
        if not foreign or (MANIFEST in foreign and len(foreign) < len(names)):
            return
    raise BertgramsError(f"{folder} exists and is not an index; it was left as it is")


def publish(
    folder: Path,
    manifest: Mapping[str, Any],
    parts: Mapping[str, Path | np.ndarray],
    mode: int = 0o666,
) -> str:
    """Write an index, replacing any that is there. Returns its fingerprint."""
    check_destination(folder)
    digests = {part: checksum(source) for part, source in parts.items()}
    files = {part: part_file(folder, part, digest) for part, digest in digests.items()}
    content = {"bertgrams_index": FORMAT_VERSION, **manifest, "files": digests}
    with lock(folder / LOCK_FILE):
        added = [path for path in files.values() if not path.exists()]
        try:
            for part, source in parts.items():
                with atomic(files[part], mode) as partial, partial.open("wb") as file:
                    file.writelines(byte_blocks(source))
            write_json(folder / MANIFEST, content | {"checksum": fingerprint(content)}, mode)
        except OSError as error:
            for path in added:
                path.unlink(missing_ok=True)
            raise BertgramsError(
                f"could not write {folder}, which is unchanged: {error}"
            ) from error
        for path in folder.iterdir():
            if _PART_FILE.fullmatch(path.name) and path not in files.values():
                path.unlink()
    return fingerprint(content)


def check_selectable(manifest: Mapping[str, Any], name: object) -> None:
    if manifest.get("exported"):
        raise BertgramsError(f"{name} was exported, and `select` needs the corpus's text")
    if manifest["bertgrams_index"] == 1:
        raise BertgramsError(f"{name} is of format 1, which has no likeness; fit it again")
