"""An opened index: everything that a scorer needs but the encoder."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from bertgrams.errors import BertgramsError
from bertgrams.index.bleu import BleuTable
from bertgrams.index.centroids import Centroids
from bertgrams.index.folder import MANIFEST, open_parts, publish, read_manifest
from bertgrams.index.ranks import RUN_SIZES, UNRANKED
from bertgrams.storage import Arrays, map_arrays
from bertgrams.text.normalise import NORMALISATION_VERSION


def _from_format_1(arrays: Arrays) -> Arrays:
    """What format 1 took for granted: every unseen word is as surprising as any other, and the
    sentences of a text have a correlation of 0.1."""
    return arrays | {
        "unseen_centre": np.zeros_like(arrays["babble_direction"]),
        "unseen_scale": np.array([0, 1, 0, arrays["misfit_scale"][2]]),
        "correlation": np.array([0.1]),
        "run_knots": np.stack([UNRANKED] * len(RUN_SIZES)),
    }


class Index:
    """`parts` are the bytes of its files. `folder` is where they are, if they have been saved."""

    def __init__(self, manifest: dict[str, Any], parts: Arrays, folder: Path | None = None) -> None:
        self.manifest, self.parts, self.folder = manifest, parts, folder
        self.name, self.gamma = str(folder or "this index"), manifest["gamma"]
        if manifest["normalisation"] > NORMALISATION_VERSION:
            raise BertgramsError(f"{self.name} normalises text in a later way: upgrade bertgrams")
        arrays = map_arrays(parts["centroids"])
        self.centroids = Centroids.from_arrays(arrays)
        self.counts = arrays["counts"]  # [C] corpus tokens nearest to each centroid
        self.ngrams = BleuTable.from_arrays(map_arrays(parts["bleu"])) if "bleu" in parts else None
        self.calibration = map_arrays(parts["calibration"])
        if manifest["bertgrams_index"] == 1:
            self.calibration = _from_format_1(self.calibration)
        self.likeness = map_arrays(parts["likeness"]) if "likeness" in parts else None
        self.mode = (folder / MANIFEST).stat().st_mode & 0o666 | 0o600 if folder else 0o666

    @classmethod
    def open(cls, folder: Path) -> Index:
        manifest = read_manifest(folder)
        return cls(manifest, open_parts(folder, manifest), folder.absolute())

    def save(self, folder: Path) -> None:
        """No more readable than where it came from."""
        publish(folder, self.manifest, self.parts, self.mode)

    def _without_text(self, advice: str = "") -> BertgramsError:
        why = "was exported, so it holds no" if self.manifest.get("exported") else "has lost its"
        return BertgramsError(f"{self.name} {why} text of the corpus{advice}")

    def part(self, name: str, advice: str = "") -> np.ndarray:
        """The bytes of a part that holds the corpus's text, which not every index has."""
        if name not in self.parts:
            raise self._without_text(advice)
        return self.parts[name]

    @property
    def bleu(self) -> BleuTable:
        if not self.ngrams:
            raise self._without_text()
        return self.ngrams

    def table(self, part: str, advice: str = "") -> pa.Table:
        # One of Arrow's threads that lets go of this buffer while Python exits aborts the process.
        data = pa.BufferReader(pa.py_buffer(self.part(part, advice)))
        return pq.ParquetFile(data, pre_buffer=False).read(use_threads=False)

    @cached_property
    def examples(self) -> pa.Table | None:
        """For each centroid, the nearest corpus `sentence` and the piece's `position` in it."""
        return self.table("examples") if "examples" in self.parts else None

    @cached_property
    def real(self) -> list[str]:
        """Held-out corpus sentences that neither the centroids nor the calibration have seen."""
        return self.table("real", "; give some real text with --real")["text"].to_pylist()
