"""BLEU against a whole corpus from a table of counts (equations 6 and 7), shaped per token."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import xxhash

from bertgrams.storage import Arrays
from bertgrams.text.ragged import Ragged, run_starts, spans

ORDER = 4


def _sorted_runs(keys: np.ndarray, sentence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order that sorts n-grams by key, and where each (n-gram, sentence) run starts in it."""
    shift = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + shift < 63:
        # A plain sort of key and place together is several times faster than a stable argsort.
        order = np.sort(keys << shift | np.arange(len(keys))) & ((1 << shift) - 1)
    else:
        order = np.argsort(keys, kind="stable")
    keys, sentence = keys[order], sentence[order]
    changed = (keys[1:] != keys[:-1]) | (sentence[1:] != sentence[:-1])
    return order, np.flatnonzero(np.append(True, changed)[: len(keys)])


@dataclass
class BleuTable:
    """A trie of the corpus's n-grams, one sorted array for each order.

    An n-gram's key is (the row of its first n - 1 pieces) * base + its last piece, so keys are
    exact, never hashed, whatever the size of the vocabulary.
    """

    base: int
    keys: list[np.ndarray]
    limits: list[np.ndarray]  # the most occurrences in any one sentence
    totals: list[np.ndarray]  # occurrences in the whole corpus
    sentences: np.ndarray  # sorted 64-bit hashes of whole sentences, to recognise copies

    @classmethod
    def fit(cls, corpus: Ragged, leave_one_out: bool = False) -> BleuTable:
        """With `leave_one_out`, each of the corpus's own sentences scores against the others."""
        self = cls(int(corpus.ids.max(initial=0)) + 1, [], [], [], np.sort(_hashes(corpus)))
        at, parent = np.arange(len(corpus.ids)), np.zeros(len(corpus.ids), np.int64)
        for n in range(ORDER):
            inside = corpus.position[at] + n < corpus.lengths[corpus.sentence[at]]
            at = at[inside]
            keys = parent[inside] * self.base + corpus.ids[at + n]
            order, runs = _sorted_runs(keys, corpus.sentence[at])
            run_keys, repeats = keys[order[runs]], np.diff(runs, append=len(keys))
            first = run_starts(run_keys)
            totals = np.diff(runs[first], append=len(keys))
            self.keys.append(run_keys[first])
            self.limits.append(
                _limits(repeats, first, leave_one_out).clip(0, 2**15 - 1).astype(np.int16)
            )
            self.totals.append(totals.astype(np.int32))
            parent = np.empty(len(keys), np.int64)
            parent[order] = np.repeat(np.arange(len(first)), totals)
        return self

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> BleuTable:
        names = ("keys", "limits", "totals")
        keys, limits, totals = ([arrays[f"{name}{n + 1}"] for n in range(ORDER)] for name in names)
        return cls(int(arrays["base"][0]), keys, limits, totals, arrays["sentences"])

    def is_copy(self, pieces: Ragged) -> np.ndarray:
        """[S] whether each sentence is, piece for piece, one of the corpus's."""
        hashes = _hashes(pieces)
        rows = np.minimum(self.sentences.searchsorted(hashes), len(self.sentences) - 1)
        return self.sentences[rows] == hashes

    def lookup(self, pieces: Ragged) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each order: the tokens that end a known n-gram, and its row."""
        known = pieces.ids < self.base
        continues = np.append(known & (pieces.position > 0), False)
        at = np.flatnonzero(known)
        parent = np.zeros(len(at), np.int64)
        for table in self.keys:
            keys = parent * self.base + pieces.ids[at]
            rows = np.minimum(table.searchsorted(keys), len(table) - 1)
            found = table[rows] == keys if len(table) else np.zeros(len(keys), bool)
            at, rows = at[found], rows[found]
            yield at, rows
            longer = continues[at + 1]
            at, parent = at[longer] + 1, rows[longer]

    def counts(self, pieces: Ragged, order: int = ORDER) -> np.ndarray:
        """[order, N] the corpus count of the n-gram that ends at each token."""
        counts = np.zeros((order, len(pieces.ids)), np.int64)
        for n, (at, rows) in enumerate(islice(self.lookup(pieces), order)):
            counts[n, at] = self.totals[n][rows]
        return counts

    def matches(self, pieces: Ragged) -> np.ndarray:
        """[ORDER, N] whether the n-gram that ends at each token counts, after clipping."""
        matched = np.zeros((ORDER, len(pieces.ids)), bool)
        for n, (at, rows) in enumerate(self.lookup(pieces)):
            order, runs = _sorted_runs(rows, pieces.sentence[at])
            if len(runs) == len(rows):  # no sentence repeats one, as in most short texts
                matched[n, at] = self.limits[n][rows] > 0
            else:
                repeats = np.diff(runs, append=len(rows))
                matched[n, at[order]] = spans(0 * repeats, repeats) < self.limits[n][rows[order]]
        return matched

    def shaped(self, pieces: Ragged) -> np.ndarray:
        """[N] each prefix's BLEU minus the previous prefix's (Section 3.1)."""
        matched = self.matches(pieces)
        running = np.cumsum(matched, axis=1)
        running -= (running - matched)[:, pieces.starts[pieces.sentence]]
        prefixes = smoothed_bleu(running, ngram_counts(pieces.position + 1))
        return np.where(pieces.position > 0, np.diff(prefixes, prepend=0), prefixes)

    def sentence_matches(self, pieces: Ragged) -> np.ndarray:
        """[ORDER, S] the numerators of each sentence's modified precisions."""
        return np.stack([pieces.sums(row) for row in self.matches(pieces)])

    def score(self, pieces: Ragged) -> np.ndarray:
        """[S] each sentence's BLEU."""
        return smoothed_bleu(self.sentence_matches(pieces), ngram_counts(pieces.lengths))


def ngram_counts(lengths: np.ndarray) -> np.ndarray:
    """[ORDER, S] the denominators of the modified precisions: at least 1, as in NLTK."""
    return np.maximum(lengths - np.arange(ORDER)[:, None], 1)


def smoothed_bleu(matches: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Equation 7 over the first axis. Method 3: the k-th order without a match gets 1 / 2^k."""
    missing = matches == 0
    precisions = np.where(missing, 0.5 ** np.cumsum(missing, axis=0), matches) / totals
    return np.where(missing[0], 0.0, precisions.prod(axis=0) ** (1 / ORDER))


def _hashes(pieces: Ragged) -> np.ndarray:
    data = np.ascontiguousarray(pieces.ids, np.int32).data
    bounds = zip(pieces.starts, pieces.starts + pieces.lengths, strict=True)
    found = (xxhash.xxh3_64_intdigest(data[start:end]) for start, end in bounds)
    return np.fromiter(found, np.uint64, len(pieces)).view(np.int64)


def _limits(repeats: np.ndarray, first: np.ndarray, second_largest: bool) -> np.ndarray:
    """The largest of each group of per-sentence counts, or the second largest."""
    if len(first) == 0:
        return repeats
    if not second_largest:
        return np.maximum.reduceat(repeats, first)
    sizes = np.diff(first, append=len(repeats))
    ranked = repeats[np.lexsort((-repeats, np.repeat(first, sizes)))]
    return np.where(sizes > 1, np.append(ranked, 0)[first + 1], 0)
