"""A whole fit in one process: the workflow's stages, one after another."""

import math
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from bertgrams.encoder.model import Encoder
from bertgrams.encoder.spec import pin_encoder
from bertgrams.fitting.assembly import assemble
from bertgrams.fitting.background import choose_writer, make_background
from bertgrams.fitting.calibration import calibrate
from bertgrams.fitting.clustering import cluster_bucket
from bertgrams.fitting.counting import count_ngrams
from bertgrams.fitting.publishing import publish_index
from bertgrams.fitting.sampling import draw_splits
from bertgrams.fitting.shards import embed_shard
from bertgrams.fitting.splits import SPLITS, piece_blocks
from bertgrams.index.folder import PARTS
from bertgrams.readers.records import Record
from bertgrams.settings import Settings
from bertgrams.storage import map_arrays
from bertgrams.text.batches import checked_texts


def _records(texts: Iterable[str]) -> Iterator[Record]:
    return map(Record, checked_texts(texts))


def fit_index(
    texts: Iterable[str],
    held_out: Iterable[str] | None,
    against: Iterable[str] | None,
    settings: Settings,
    folder: Path,
) -> Encoder:
    """Write an index to `folder`, and return the encoder that it was fitted with."""
    spec = pin_encoder(settings.encoder.name, settings.encoder.layer, settings.encoder.int8)
    encoder = Encoder(spec, settings.device, settings.precision)
    held, others = (None if own is None else _records(own) for own in (held_out, against))
    with tempfile.TemporaryDirectory(prefix="bertgrams-") as scratch:
        work = Path(scratch)
        splits = {name: work / f"{name}.split" for name in (*SPLITS, "counts", "passages")}
        files = splits | {name: work / name for name in PARTS if name != "passages"}
        corpus = draw_splits(_records(texts), held, encoder.tokenizer, settings, splits)
        writer = None if others else choose_writer(settings.background, corpus["written_in"])
        make_background(others, writer, settings, spec, lambda: encoder, files["background"])
        train, counts = splits["train"], map_arrays(splits["counts"])["counts"]
        shards, buckets = (
            [work / f"{name}{n}" for n in range(math.ceil(corpus["tokens"] / size))]
            for name, size in (
                ("shard", settings.jobs.tokens_per_shard),
                ("bucket", settings.jobs.tokens_per_bucket),
            )
        )
        for n, path in enumerate(shards):
            embed_shard(encoder, train, counts, n, len(shards), len(buckets), path)
        for n, path in enumerate(buckets):
            cluster_bucket(shards, counts, n, len(buckets), settings.index.k, settings.seed, path)
        assemble(buckets, train, len(counts), files["centroids"], files["examples"])
        count_ngrams(piece_blocks(train), files["bleu"])
        calibrate(encoder, files, shards, settings.seed)
        publish_index(folder, files, asdict(spec), corpus, settings.index.k, settings.index.gamma)
    return encoder
