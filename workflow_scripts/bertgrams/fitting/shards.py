"""Embedded tokens on disk: Parquet, each row group holding one word bucket."""

import heapq
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch

from bertgrams.encoder.model import Encoder
from bertgrams.errors import BertgramsError
from bertgrams.fitting.splits import count_sentences, read_pieces
from bertgrams.index.centroids import ROWS_PER_BLOCK
from bertgrams.index.packing import STEP_BYTES, Packing
from bertgrams.progress import Progress
from bertgrams.storage import atomic
from bertgrams.text.ragged import Ragged, budgeted, run_starts

TOKENS_PER_BLOCK = 65_536
_COLUMNS = ("bucket", "word", "sentence", "position")
MAX_POINTS = 32_768  # a word's centroids are fitted on its first occurrences, up to this many
_STREAMING_COST = 0.1  # of an occurrence that is only counted, against one that is clustered


def assign_buckets(counts: np.ndarray, buckets: int) -> np.ndarray:
    """[V] each word's bucket: costliest first, each to the bucket with least work so far."""
    costs = np.minimum(counts, MAX_POINTS) + _STREAMING_COST * counts
    assignment = np.zeros(len(counts), np.int32)
    loads = [(0.0, bucket) for bucket in range(buckets)]
    for word in np.argsort(-costs, kind="stable")[: np.count_nonzero(counts)]:
        load, bucket = loads[0]
        assignment[word] = bucket
        heapq.heapreplace(loads, (load + float(costs[word]), bucket))
    return assignment


class Tokens(NamedTuple):
    word: np.ndarray
    sentence: np.ndarray  # row in the training split
    position: np.ndarray
    vectors: np.ndarray  # [n, d] float16


def embed_shard(
    encoder: Encoder,
    split: Path,
    counts: np.ndarray,
    shard: int,
    shards: int,
    buckets: int,
    path: Path,
) -> None:
    """Embed the `shard`-th of `shards` equal ranges of the split's sentences."""
    total = count_sentences(split)
    first = total * shard // shards
    pieces = read_pieces(split, first, total * (shard + 1) // shards)
    bucket_of = assign_buckets(counts, buckets)
    packing = Packing.of(encoder)
    # Bytes are far faster in Parquet than a list of floats.
    vector_type = pa.binary(encoder.width + (STEP_BYTES if packing else encoder.width))
    schema = pa.schema(
        [*((name, pa.int32()) for name in _COLUMNS), ("vector", vector_type)],
        {"channels": json.dumps(packing.channels.tolist())} if packing else None,
    )
    options = {"compression": "none", "use_dictionary": False, "write_statistics": list(_COLUMNS)}
    progress = Progress("tokens embedded", len(pieces.ids))
    with atomic(path) as partial, pq.ParquetWriter(partial, schema, **options) as writer:
        for rows in budgeted(pieces.lengths, TOKENS_PER_BLOCK):
            block = pieces[rows]
            half = encoder.embed(block).half()
            if not (half.max().isfinite() and half.min().isfinite()):
                raise BertgramsError("this layer's vectors overflow half precision; try another")
            vectors = packing.pack(half) if packing else half.cpu().numpy()
            bucket = bucket_of[block.ids]
            columns = bucket, block.ids, block.sentence + first + rows.start, block.position
            order = np.argsort(bucket, kind="stable")
            for members in np.split(order, run_starts(bucket[order])[1:]):
                data = [None, pa.py_buffer(vectors[members])]
                arrays = [column[members].astype(np.int32) for column in columns]
                arrays.append(pa.Array.from_buffers(vector_type, len(members), data))
                writer.write_table(pa.table(arrays, schema=schema))
            progress.advance(len(block.ids))


def shard_packing(path: Path) -> Packing | None:
    channels = (pq.read_schema(path).metadata or {}).get(b"channels")
    return Packing(np.array(json.loads(channels), np.float32)) if channels else None


def shard_width(path: Path) -> int:
    size = pq.read_schema(path).field("vector").type.byte_width
    return size - STEP_BYTES if shard_packing(path) else size // 2


def _vectors(column: pa.Array, packing: Packing | None) -> np.ndarray:
    data = np.frombuffer(column.buffers()[1], np.int8, len(column) * column.type.byte_width)
    rows = data.reshape(len(column), -1)
    if not packing:
        return rows.view(np.float16)
    blocks = torch.tensor(rows).split(ROWS_PER_BLOCK)
    return torch.cat([packing.unpack(block).half() for block in blocks]).numpy()


def read_tokens(
    shards: Iterable[Path], bucket: int | None = None, first: int = 0
) -> Iterator[Tokens]:
    """Row groups, of one bucket if given, that reach the sentence `first`. Each word's tokens come
    in the order of the corpus."""
    for path in shards:
        packing = shard_packing(path)
        with pq.ParquetFile(path, pre_buffer=False) as file:
            for group in range(file.num_row_groups):
                ranges = [file.metadata.row_group(group).column(n).statistics for n in (0, 2)]
                if bucket not in (None, ranges[0].min) or ranges[1].max < first:
                    continue
                table = file.read_row_group(group, use_threads=False).combine_chunks()
                word, sentence, position = (table[name].to_numpy() for name in _COLUMNS[1:])
                yield Tokens(word, sentence, position, _vectors(table["vector"].chunk(0), packing))


def read_vectors(shards: Sequence[Path], pieces: Ragged, first: int) -> np.ndarray:
    """[N, d] the vectors of `pieces`, which are the split's sentences from `first` on."""
    vectors = np.empty((len(pieces.ids), shard_width(shards[0])), np.float16)
    for tokens in read_tokens(shards, first=first):
        own = tokens.sentence >= first
        vectors[pieces.starts[tokens.sentence[own] - first] + tokens.position[own]] = (
            tokens.vectors[own]
        )
    return vectors
