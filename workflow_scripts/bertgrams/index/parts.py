"""An opened index: everything that a scorer needs but the encoder."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bertgrams.errors import BertgramsError
from bertgrams.index.bleu import BleuTable
from bertgrams.index.centroids import Centroids
from bertgrams.index.folder import open_parts, publish, read_manifest
from bertgrams.index.ranks import RUN_SIZES, UNRANKED
from bertgrams.storage import Arrays, map_arrays
from bertgrams.text.normalise import NORMALISATION_VERSION

if TYPE_CHECKING:
    import pyarrow as pa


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
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.manifest = read_manifest(folder)
        if self.manifest["normalisation"] > NORMALISATION_VERSION:
            raise BertgramsError(f"{folder} normalises text in a later way: upgrade bertgrams")
        self._parts = open_parts(folder, self.manifest)
        arrays = map_arrays(self._parts["centroids"])
        self.centroids = Centroids.from_arrays(arrays)
        self.counts = arrays["counts"]  # [C] corpus tokens nearest to each centroid
        self.bleu = BleuTable.from_arrays(map_arrays(self._parts["bleu"]))
        self.calibration = map_arrays(self._parts["calibration"])
        if self.manifest["bertgrams_index"] == 1:
            self.calibration = _from_format_1(self.calibration)
        self.likeness = map_arrays(self._parts["likeness"]) if "likeness" in self._parts else None
        self.gamma: float = self.manifest["gamma"]

    def save(self, folder: Path) -> None:
        publish(folder, self.manifest, self._parts)

    def _table(self, part: str) -> "pa.Table":
        import pyarrow as pa  # scoring does not need it
        import pyarrow.parquet as pq

        return pq.ParquetFile(pa.BufferReader(pa.py_buffer(self._parts[part]))).read()

    @cached_property
    def examples(self) -> "pa.Table | None":
        """For each centroid, the nearest corpus `sentence` and the piece's `position` in it."""
        return self._table("examples") if "examples" in self._parts else None

    @cached_property
    def real(self) -> list[str]:
        """Held-out corpus sentences that neither the centroids nor the calibration have seen."""
        if "real" not in self._parts:
            raise BertgramsError(f"{self.folder} holds no real text; give some with --real")
        return self._table("real")["text"].to_pylist()
