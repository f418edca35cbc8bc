"""Noticing that an index's encoder or tokenizer is no longer the one it was fitted with."""

import numpy as np

from bertgrams.encoder.model import Encoder
from bertgrams.errors import BertgramsError
from bertgrams.storage import Arrays, fingerprint

PROBE_SENTENCE = "\"Isn't Zoë's café by the river-bank open at 10?\" asked Mr. O'Neil."
TOLERANCE = 0.05  # relative; bf16 and fp32 differ by about 0.01


def take_probe(encoder: Encoder) -> Arrays:
    pieces = encoder.tokenizer.encode([PROBE_SENTENCE])
    vocabulary = fingerprint(encoder.tokenizer.backend.get_vocab())
    return {
        "probe_pieces": pieces.ids,
        "probe_vocabulary": np.frombuffer(vocabulary.encode(), np.uint8),
        "probe_weights": np.frombuffer(encoder.model.weights_hash.digest(), np.uint8),
        "probe_vectors": encoder.embed(pieces).float().cpu().numpy(),
    }


def check_probe(encoder: Encoder, stored: Arrays) -> None:
    for name, found in take_probe(encoder).items():
        if name == "probe_vectors":
            same = np.linalg.norm(found - stored[name]) <= TOLERANCE * np.linalg.norm(found)
        else:
            same = np.array_equal(found, stored[name])
        if not same:
            raise BertgramsError(
                f"the encoder '{encoder.spec.name}' has changed since this index was fitted (its "
                f"{name.removeprefix('probe_')} differ). Restore it, or fit the index again."
            )
