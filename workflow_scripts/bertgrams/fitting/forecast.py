"""What a fit will cost, worked out before its long part."""

import time

import numpy as np
from tqdm import tqdm

from bertgrams.encoder.model import Encoder
from bertgrams.text.ragged import Ragged

OTHER_WORK = 1.4  # the whole fit, over its encoding
OTHER_BYTES_PER_TOKEN = 30  # the BLEU table and the example sentences
FIXED_BYTES = 25e6  # the calibration, and the corpus's side of `likeness`


def forecast(encoder: Encoder, trial: Ragged, counts: np.ndarray, k: int) -> str:
    """Times the encoder on a few `trial` sentences; `counts` are the training split's."""
    tokens, vector = int(counts.sum()), encoder.width * (1 if encoder.stores_int8 else 2)
    encoder.embed(trial[:8])
    started = time.perf_counter()
    encoder.embed(trial).cpu()
    rate = len(trial.ids) / (time.perf_counter() - started)
    seconds = tokens * OTHER_WORK / rate
    index = np.minimum(counts, k).sum() * vector + tokens * OTHER_BYTES_PER_TOKEN + FIXED_BYTES
    return (
        f"{tokens:,} tokens to embed. Expect about {tqdm.format_interval(seconds)} on this "
        f"machine, {(tokens * vector + 2 * index) / 1e9:.2f} GB of working disk, and an "
        f"index of {index / 1e9:.2f} GB."
    )
