"""Counting a corpus's n-grams in flat memory: a table for each block, merged on disk."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from bertgrams.index.bleu import ORDER, BleuTable
from bertgrams.storage import StreamedArray, scratch_folder, write_arrays
from bertgrams.text.ragged import Ragged, run_starts

TOKENS_PER_BLOCK = 1_000_000
ROWS_IN_MEMORY = 1_000_000  # of all the blocks together, while they are merged
_ROW = np.dtype([("keys", np.int64), ("limits", np.int16), ("totals", np.int32)])
Reader = Callable[[int, int], np.ndarray]  # from a first row and a count to those sorted rows


def _append(path: Path, array: np.ndarray) -> None:
    with path.open("ab") as file:
        array.tofile(file)


def _read(path: Path, dtype: np.dtype, start: int, count: int) -> np.ndarray:
    return np.fromfile(path, dtype, count, offset=start * dtype.itemsize)


def _blocks(parts: Iterable[Ragged]) -> Iterator[Ragged]:
    held: list[Ragged] = []
    for part in parts:
        if sum(len(own.ids) for own in held) >= TOKENS_PER_BLOCK:
            yield Ragged.joined(held)
            held = []
        held.append(part)
    yield Ragged.joined(held)


def _merge(readers: Sequence[Reader], merged: Path, places: Sequence[Path] = ()) -> None:
    """Write each key once, and to `places` the merged row of each of a reader's rows."""
    done, size, rows = [0] * len(readers), max(ROWS_IN_MEMORY // len(readers), 1), 0
    for path in (merged, *places):
        path.touch()
    while any(map(len, found := [read(n, size) for read, n in zip(readers, done, strict=True)])):
        # Up to the least of the last keys, no reader has any more to come.
        limit = min((own["keys"][-1] for own in found if len(own) == size), default=2**63 - 1)
        found = [own[: own["keys"].searchsorted(limit, "right")] for own in found]
        every = np.concatenate(found)
        every = every[np.argsort(every["keys"], kind="stable")]
        first = run_starts(every["keys"])
        joined = every[first]
        joined["limits"] = np.maximum.reduceat(every["limits"], first)
        joined["totals"] = np.add.reduceat(every["totals"], first)
        _append(merged, joined)
        keys = np.ascontiguousarray(joined["keys"])
        for path, own in zip(places, found, strict=False):
            _append(path, rows + keys.searchsorted(own["keys"]))
        done, rows = [n + len(own) for n, own in zip(done, found, strict=True)], rows + len(joined)


def _rekeyed(
    path: Path, own_base: int, parents: Path | None, base: int, start: int, count: int
) -> np.ndarray:
    """A block's rows, with their parents' rows in the merged table. That keeps their order."""
    rows = _read(path, _ROW, start, count)
    if parents and len(rows):
        parent, last = np.divmod(rows["keys"], own_base)
        places = _read(parents, np.dtype(np.int64), parent[0], parent[-1] - parent[0] + 1)
        rows["keys"] = places[parent - parent[0]] * base + last
    return rows


def _column(path: Path, name: str) -> StreamedArray:
    """Counts take the fewest bytes that hold them."""
    size, dtype = path.stat().st_size // _ROW.itemsize, _ROW[name]

    def blocks() -> Iterator[np.ndarray]:
        return (_read(path, _ROW, n, ROWS_IN_MEMORY)[name] for n in range(0, size, ROWS_IN_MEMORY))

    if name != "keys":
        dtype = np.min_scalar_type(-1 - max((int(own.max()) for own in blocks()), default=0))
    return StreamedArray((size,), dtype, (own.astype(dtype) for own in blocks()))


def count_ngrams(corpus: Iterable[Ragged], path: Path) -> None:
    """Write the arrays of the `BleuTable` of all these sentences."""
    with scratch_folder(path) as scratch:

        def file(*names: object) -> Path:
            return Path(scratch, ".".join(map(str, names)))

        bases = []
        for block, table in enumerate(map(BleuTable.fit, _blocks(corpus))):
            bases.append(table.base)
            hashes = np.unique(table.sentences)
            grams = zip(table.keys, table.limits, table.totals, strict=True)
            for order, own in enumerate([(hashes, 0 * hashes, 0 * hashes), *grams]):  # 0: sentences
                _append(file(block, order), np.rec.fromarrays(own, _ROW))
        for order in range(ORDER + 1):
            parents = [
                file(n, order - 1, "places") if order > 1 else None for n in range(len(bases))
            ]
            readers = [
                partial(_rekeyed, file(n, order), base, parents[n], max(bases))
                for n, base in enumerate(bases)
            ]
            places = [file(n, order, "places") for n in range(len(bases)) if 0 < order < ORDER]
            _merge(readers, file("merged", order), places)
        arrays = {
            f"{name}{order}": _column(file("merged", order), name)
            for name in ("keys", "limits", "totals")
            for order in range(1, ORDER + 1)
        }
        sentences = _column(file("merged", 0), "keys")
        write_arrays(path, {"base": np.array([max(bases)]), "sentences": sentences, **arrays})
