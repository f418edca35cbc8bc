"""Tables 1 and 2: the corpus tokens nearest to a word in a sentence, by exact streamed search."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from bertgrams.encoder.model import Encoder
from bertgrams.errors import BertgramsError
from bertgrams.fitting.shards import Tokens, read_tokens
from bertgrams.fitting.splits import read_texts
from bertgrams.text.batches import tokenise

if TYPE_CHECKING:
    from bertgrams.settings import Query

HIT = np.dtype([("distance", "f4"), ("sentence", "i4"), ("position", "i4"), ("word", "i4")])


def _embed_query(encoder: Encoder, query: Query) -> tuple[int, Tensor]:
    """The first piece of the word's first use in its sentence, and that piece's vector."""
    patterns = rf"(?<!\w){re.escape(query.word)}(?!\w)", re.escape(query.word)
    start = next(m.start() for p in patterns for m in re.finditer(p, query.sentence, re.I))
    pieces, _, spans = tokenise([query.sentence], encoder.tokenizer, "en")
    if not (spans[:, 1] > start).any():
        raise BertgramsError(f"neighbours.queries: the encoder has no token for '{query.word}'")
    token = int(np.argmax(spans[:, 1] > start))
    return int(pieces.ids[token]), encoder.embed(pieces)[token].float()


def nearest_tokens(
    blocks: Iterable[Tokens], queries: Tensor, excluded: np.ndarray, count: int
) -> list[np.ndarray]:
    """For each of Q query vectors, its `count` nearest tokens. `excluded` is [Q, V]."""
    best = [np.empty(0, HIT) for _ in queries]
    for tokens in blocks:
        vectors = torch.tensor(tokens.vectors, device=queries.device).float()
        distances = torch.cdist(queries, vectors).square().cpu().numpy()
        for row, own in enumerate(distances):
            allowed = np.flatnonzero(~excluded[row, tokens.word])
            at = allowed[np.argsort(own[allowed])[:count]]
            columns = [own[at], tokens.sentence[at], tokens.position[at], tokens.word[at]]
            hits = np.concatenate([best[row], np.rec.fromarrays(columns, HIT)])
            best[row] = np.sort(hits)[:count]
    return best


def neighbour_tables(
    encoder: Encoder, shards: Sequence[Path], train: Path, queries: Sequence[Query], count: int
) -> list[list[dict[str, Any]]]:
    """The rows of Table 1, and of Table 2, which leaves out each query's own surface form."""
    words, vectors = zip(*(_embed_query(encoder, query) for query in queries), strict=True)
    pieces = encoder.tokenizer.backend.decode_batch([[n] for n in range(encoder.tokenizer.size)])
    forms = np.array([piece.strip().removeprefix("##").lower() for piece in pieces])
    same = forms == forms[list(words), None]
    excluded = np.concatenate([np.zeros_like(same), same])
    found = nearest_tokens(read_tokens(shards), torch.stack(vectors * 2), excluded, count)
    tables: list[list[dict[str, Any]]] = [[], []]
    for number, hits in enumerate(found):
        table, query = divmod(number, len(queries))
        texts = read_texts(train, hits["sentence"]).to_pylist()
        tables[table] += [
            {"query": queries[query].sentence, "word": queries[query].word, "rank": rank}
            | {"neighbour": str(forms[hit["word"]]), "squared_distance": float(hit["distance"])}
            | {"sentence": text}
            for rank, (hit, text) in enumerate(zip(hits, texts, strict=True), 1)
        ]
    return tables
