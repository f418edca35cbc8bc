"""Learning what is normal for this corpus, from passages that are scored as if they were new."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bertgrams.encoder.model import Encoder
from bertgrams.encoder.probe import take_probe
from bertgrams.fitting.folds import Passages
from bertgrams.fitting.shards import read_vectors
from bertgrams.fitting.signals import Noise, fit_misfit, make_noise, scale_misfit, shuffled_words
from bertgrams.fitting.splits import count_sentences, read_pieces
from bertgrams.index.bleu import BleuTable
from bertgrams.index.centroids import Centroids
from bertgrams.index.likeness import ORDER, corpus_signals
from bertgrams.index.matching import Matches, bandwidth, kernel, pooled, without_own
from bertgrams.index.misfit import Misfit
from bertgrams.index.ranks import Ranks
from bertgrams.progress import Progress
from bertgrams.storage import Arrays, map_arrays, write_arrays
from bertgrams.text.ragged import Ragged, budgeted

FITTING_SHARE, FITTING_TOKENS = 0.12, (12_000, 60_000)  # of the corpus, to fit the signals on
NOISE_SHARE, NOISE_TOKENS = 0.05, (2000, 30_000)  # of the corpus, for each of the two kinds
OWN_SENTENCES, OWN_TOKENS = 6000, 4000  # whose vectors stand for the corpus in `likeness`
TOKENS_PER_STEP = 32_768


@dataclass
class Corpus:
    """An index's parts, and the last of its training sentences: all that are in folds."""

    centroids: Centroids
    counts: np.ndarray  # [C]
    ngrams: BleuTable
    pieces: Ragged
    vectors: Tensor  # [N, d] float16
    folds: np.ndarray  # [S], -1 for a sentence that is never left out
    first: int  # the row of the first of them in the training split

    def match(self, fold: int, pieces: Ragged, vectors: Tensor, unknown: int | None) -> Matches:
        """Against the centroids without the fold. Words are independent, so a few go at a time."""
        own = self.pieces.tokens_of(np.flatnonzero(self.folds == fold))
        own = own[np.isin(self.pieces.ids[own], pieces.ids)]
        words = np.concatenate([pieces.ids, self.pieces.ids[own]])
        found = Matches(
            torch.empty(len(vectors), dtype=torch.long), vectors, torch.empty(vectors.shape)
        )
        uses = np.bincount(words, minlength=len(self.centroids.sizes))
        for step in budgeted(uses + (uses > 0) * self.centroids.sizes, TOKENS_PER_STEP):
            at = np.flatnonzero((words >= step.start) & (words < step.stop))
            counted = at >= len(vectors)
            asked, taken = at[~counted], own[at[counted] - len(vectors)]
            both = torch.cat([vectors[asked], self.vectors[taken]])
            whole = Matches.of(self.centroids, words[at], both, words[at] != unknown)
            rest = without_own(self.centroids, self.counts, words[at], 0 * at, whole, counted)
            found.rows[asked], found.residuals[asked] = (
                rest.rows[: len(asked)],
                rest.residuals[: len(asked)],
            )
        return found

    def count(self, fold: int, pieces: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Without the fold: [ORDER, N] counts of the n-grams, and the corpus's tokens and kinds."""
        counts, words = self.ngrams.counts(pieces, ORDER), self.centroids.word_totals(self.counts)
        if len(own := self.pieces[np.flatnonzero(self.folds == fold)]):
            counts -= BleuTable.fit(own).counts(pieces, ORDER)
            words -= np.bincount(own.ids, minlength=len(words))
        return counts, np.array([words.sum(), np.count_nonzero(words)]).clip(1)


def _open_corpus(files: Mapping[str, Path], shards: Sequence[Path]) -> Corpus:
    arrays, folds = map_arrays(files["centroids"]), map_arrays(files["counts"])["folds"]
    first = max(0, count_sentences(files["train"]) - max(len(folds), OWN_SENTENCES))
    pieces, ngrams = (
        read_pieces(files["train"], first),
        BleuTable.from_arrays(map_arrays(files["bleu"])),
    )
    folds = np.concatenate([np.full(len(pieces) - len(folds), -1), folds])
    vectors = torch.from_numpy(read_vectors(shards, pieces, first))
    return Corpus(
        Centroids.from_arrays(arrays), arrays["counts"], ngrams, pieces, vectors, folds, first
    )


def _match_passages(
    encoder: Encoder, corpus: Corpus, passages: Passages, rng: np.random.Generator
) -> tuple[Matches, Noise]:
    """Each fold's sentences, and babble made from them, against the index without that fold."""

    def embed(pieces: Ragged) -> Tensor:
        return encoder.embed(pieces).half().cpu()

    pieces, trained = passages.pieces, passages.row >= 0
    vectors = torch.empty(len(pieces.ids), encoder.width, dtype=torch.float16)
    rows = corpus.pieces.tokens_of(passages.row[trained] - corpus.first)
    vectors[trained[pieces.sentence]] = corpus.vectors[rows]
    real = Matches(torch.empty(len(vectors), dtype=torch.long), vectors, torch.empty(vectors.shape))
    noise_share = np.clip(NOISE_SHARE * corpus.counts.sum(), *NOISE_TOKENS) / len(vectors)
    progress, noises = Progress("tokens calibrated", len(vectors)), []
    for fold in np.unique(passages.fold):
        new = np.flatnonzero((passages.fold == fold) & ~trained)
        vectors[pieces.tokens_of(new)] = embed(pieces[new])
        members = np.flatnonzero(passages.fold == fold)
        own, tokens = pieces[members], pieces.tokens_of(members)
        babble, chosen = make_noise(own, noise_share * len(tokens), rng)
        both = Ragged.joined([own, babble]), torch.cat([vectors[tokens], embed(babble)])
        found = corpus.match(fold, *both, encoder.tokenizer.unknown)
        real.rows[tokens], real.residuals[tokens] = (
            found.rows[: len(tokens)],
            found.residuals[: len(tokens)],
        )
        shuffled, before = embed(shuffled_words(own[chosen], rng)), tokens[own.tokens_of(chosen)]
        noises.append((found.residuals[len(tokens) :].clone(), shuffled, vectors[before]))
        progress.advance(len(tokens))
    babbled, shuffled, unshuffled = map(torch.cat, zip(*noises, strict=True))
    return real, Noise(babbled, shuffled, unshuffled.float().mean(0))


def _cross_fit(
    encoder: Encoder, real: Matches, passages: Passages, counts: np.ndarray, noise: Noise
) -> tuple[Misfit, np.ndarray]:
    """The signals as one half fits them, and [N] surprises, each by the other half's signals."""
    words, surprise = passages.pieces.ids, np.empty(len(passages.pieces.ids))
    most = int(np.clip(FITTING_SHARE * counts.sum(), *FITTING_TOKENS))
    for half in (1, 0):
        inside = passages.halves[passages.pieces.sentence] == half
        fitted, ranked = np.flatnonzero(inside)[:most], np.flatnonzero(~inside)
        misfit = fit_misfit(encoder, real[fitted], words[fitted], counts, noise)
        seen = real.seen[ranked]
        values = misfit.combine(misfit.signals(real[ranked]), words[ranked], seen)
        scale_misfit(misfit, values, words[ranked], seen)
        surprise[ranked] = misfit.surprise_of(values, words[ranked], seen)
    return misfit, surprise


def _own_side(
    corpus: Corpus,
    passages: Passages,
    real: Matches,
    reward: np.ndarray,
    general: np.ndarray,
    sample: np.ndarray,
) -> Arrays:
    """All that `likeness` needs of the corpus, whatever the background. `sample` picks tokens."""
    pieces, signals = passages.pieces, np.empty((len(reward), 3))
    for fold in np.unique(passages.fold):
        members = np.flatnonzero(passages.fold == fold)
        own, tokens = pieces[members], pieces.tokens_of(members)
        counts, size = corpus.count(fold, own)
        signals[tokens] = corpus_signals(own, counts, reward[tokens], general, size)
    kept = corpus.pieces[-OWN_SENTENCES:]
    return {
        "general": general,
        "size": corpus.count(-2, pieces[:0])[1],
        "trained_vectors": pooled(corpus.vectors[-len(kept.ids) :], kept).astype(np.float16),
        "trained_lengths": np.quantile(corpus.pieces.lengths, [0, 1]),
        "trained_folds": corpus.folds[-OWN_SENTENCES:],
        "vectors": pooled(real.vectors, pieces).astype(np.float16),
        "signals": np.stack([pieces.means(column) for column in signals.T], axis=1),
        "words": pieces.ids[np.lexsort((pieces.ids, pieces.sentence))],  # in no telling order
        "lengths": pieces.lengths,
        "folds": passages.fold,
        "runs": passages.run,
        "token_vectors": real.vectors[sample].numpy(),
        "token_signals": signals[sample],
        "token_words": pieces.ids[sample],
        "token_folds": passages.fold[pieces.sentence[sample]],
    }


def calibrate(
    encoder: Encoder, files: Mapping[str, Path], shards: Sequence[Path], seed: int
) -> None:
    """Read `centroids`, `bleu`, `train`, `counts` and `passages`. Write `calibration`, which has
    all that fluency needs, and `own_side`."""
    rng, passages = np.random.default_rng(seed), Passages.read(files["passages"])
    corpus, pieces = _open_corpus(files, shards), passages.pieces
    real, noise = _match_passages(encoder, corpus, passages, rng)
    counts = corpus.centroids.word_totals(corpus.counts)
    misfit, surprise = _cross_fit(encoder, real, passages, counts, noise)
    means, distances = pieces.means(surprise), real.squared_distances()
    ranks, gamma = Ranks.fit(surprise, means, pieces.lengths, passages.run), bandwidth(distances)
    scale = {"gamma": np.array([gamma])}
    write_arrays(files["calibration"], misfit.arrays | ranks.arrays | take_probe(encoder) | scale)

    sample, general = (
        rng.permutation(len(surprise))[:OWN_TOKENS],
        encoder.tokenizer.general_frequencies(),
    )
    own = _own_side(corpus, passages, real, kernel(distances, gamma), general, sample)
    own["fluency"] = ranks.of_sentences(means, pieces.lengths)
    write_arrays(files["own_side"], own | {"token_fluency": ranks.of_tokens(surprise[sample])})
