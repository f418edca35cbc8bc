"""The last step of a fit: γ is chosen, the background is put in, and the parts become an index."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bertgrams.fitting.contrast import contrast
from bertgrams.fitting.splits import count_sentences, read_texts
from bertgrams.index.folder import PARTS, publish
from bertgrams.storage import array_bytes, map_arrays
from bertgrams.text.normalise import NORMALISATION_VERSION

REAL_SENTENCES = 5000  # of the test split, for `evaluate` to set beside samples


def publish_index(
    folder: Path,
    files: Mapping[str, Path],
    encoder: Mapping[str, Any],
    corpus: Mapping[str, Any],
    k: int,
    gamma: float | str,
) -> str:
    """`files` names the index's parts but for `likeness` and `real`, and the `test` split."""
    if gamma == "auto":
        gamma = float(map_arrays(files["calibration"])["gamma"][0])
    rows = np.arange(min(count_sentences(files["test"]), REAL_SENTENCES))
    real = pa.BufferOutputStream()
    pq.write_table(pa.table({"text": read_texts(files["test"], rows)}), real, compression="zstd")
    background = map_arrays(files["background"])
    manifest = {
        "encoder": dict(encoder),
        "k": k,
        "gamma": gamma,
        "normalisation": NORMALISATION_VERSION,
        "corpus": dict(corpus),
        "bertgrams": len(map_arrays(files["centroids"])["norms"]),
        "background": background["about"].tobytes().decode(),
    }
    made = {
        "likeness": array_bytes(contrast(map_arrays(files["own_side"]), background)),
        "real": np.frombuffer(real.getvalue(), np.uint8),
    }
    return publish(
        folder, manifest, {part: made[part] if part in made else files[part] for part in PARTS}
    )
