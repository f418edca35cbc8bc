"""Files that are either whole or absent, and arrays that open without being read."""

import json
import math
import os
import shutil
import struct
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash

MAX_BYTES_HASHED = 256 << 20
Arrays = dict[str, np.ndarray]
_DTYPES = {
    "F16": "float16",
    "F32": "float32",
    "F64": "float64",
    "U8": "uint8",
    "I8": "int8",
    "I16": "int16",
    "I32": "int32",
    "I64": "int64",
}
_DTYPE_CODES = {name: code for code, name in _DTYPES.items()}


def partial_path(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


@contextmanager
def atomic(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield a path to write; it replaces `path` once it is complete and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    try:
        partial.unlink(missing_ok=True)  # a killed writer's
        partial.touch(mode)
        yield partial
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def scratch_folder(beside: Path) -> Iterator[Path]:
    """For whoever writes `beside`. It has one name, so a killed writer's is cleared by the next."""
    folder = beside.with_name(f".{beside.name}.scratch")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def write_json(path: Path, value: Any, mode: int = 0o666) -> None:
    with atomic(path, mode) as partial:
        partial.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", "utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def byte_blocks(source: Path | np.ndarray) -> Iterator[bytes | memoryview]:
    """The content of a file, a little at a time, or of its mapped bytes."""
    if isinstance(source, np.ndarray):
        yield source.data
        return
    with source.open("rb") as file:
        while block := file.read(1 << 20):
            yield block


def checksum(source: Path | np.ndarray) -> str:
    digest = xxhash.xxh3_64()
    for block in byte_blocks(source):
        digest.update(block)
    return digest.hexdigest()


def fingerprint(value: Any) -> str:
    """A short hash of any JSON value."""
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())


def data_fingerprint(files: Iterable[Path]) -> str:
    """By content; by size and time where there is too much to read at every start."""
    stats = [(file, file.stat()) for file in files]
    if sum(stat.st_size for _, stat in stats) <= MAX_BYTES_HASHED:
        return fingerprint([(file.suffixes, checksum(file)) for file, _ in stats])
    return fingerprint([(file.name, stat.st_size, stat.st_mtime_ns) for file, stat in stats])


@dataclass
class StreamedArray:
    """An array too large for memory, given as consecutive blocks of rows."""

    shape: tuple[int, ...]
    dtype: np.dtype
    blocks: Iterable[np.ndarray]


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray | StreamedArray]) -> None:
    """Write a safetensors file. The library's own writer needs every array in memory."""
    ordered = sorted(arrays.items(), key=lambda item: -item[1].dtype.itemsize)  # keeps alignment
    header, start = {}, 0
    for name, array in ordered:
        end = start + math.prod(array.shape) * array.dtype.itemsize
        code = _DTYPE_CODES[array.dtype.name]
        header[name] = {"dtype": code, "shape": array.shape, "data_offsets": [start, end]}
        start = end
    encoded = json.dumps(header).encode()
    encoded += b" " * (-(len(encoded) + 8) % 64)
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(struct.pack("<Q", len(encoded)) + encoded)
        for _, array in ordered:
            for block in array.blocks if isinstance(array, StreamedArray) else [array]:
                file.write(np.ascontiguousarray(block).data)


def array_bytes(arrays: Arrays) -> np.ndarray:
    """The same file, in memory."""
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return np.frombuffer(safetensors.numpy.save(contiguous), np.uint8)


def map_bytes(path: Path) -> np.ndarray:
    """Memory-map a file; processes that map the same file share its pages."""
    return np.asarray(np.memmap(path, np.uint8, mode="c"))


def map_arrays(source: Path | np.ndarray) -> Arrays:
    """The arrays of a safetensors file, or of its mapped bytes, without reading them."""
    data = map_bytes(source) if isinstance(source, Path) else source
    body = 8 + int(data[:8].view("<u8")[0])
    return {
        name: data[body:][slice(*entry["data_offsets"])]
        .view(_DTYPES[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in json.loads(data[8:body].tobytes()).items()
    }
