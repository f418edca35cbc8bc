"""The index that all of a pool's jobs must score with."""

from pathlib import Path

from bertgrams.errors import BertgramsError
from bertgrams.index.folder import index_fingerprint
from bertgrams.scoring.scorer import Scorer
from bertgrams.storage import read_json


def pinned_scorer(pin: Path, device: str, precision: str) -> Scorer:
    pinned = read_json(pin)
    scorer = Scorer.load(pinned["folder"], device, precision, pinned["encoder"])
    if index_fingerprint(Path(pinned["folder"])) != pinned["fingerprint"]:
        raise BertgramsError(f"{pinned['folder']} was replaced during this run; start it again")
    return scorer
