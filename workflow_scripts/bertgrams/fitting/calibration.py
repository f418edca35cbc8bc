"""Learning what is normal for this corpus, from passages that are scored as if they were new."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import torch
from torch import Tensor

from bertgrams.encoder.model import Encoder
from bertgrams.encoder.probe import take_probe
from bertgrams.fitting.folds import Passages
from bertgrams.fitting.left_out import Corpus
from bertgrams.fitting.shards import read_vectors
from bertgrams.fitting.signals import Noise, fit_misfit, make_noise, scale_misfit, shuffled_words
from bertgrams.fitting.splits import count_sentences, read_pieces
from bertgrams.index.bleu import BleuTable
from bertgrams.index.centroids import Centroids
from bertgrams.index.likeness import corpus_signals
from bertgrams.index.matching import Matches, bandwidth, kernel, pooled
from bertgrams.index.misfit import Misfit
from bertgrams.index.ranks import Ranks
from bertgrams.progress import Progress
from bertgrams.storage import Arrays, map_arrays, write_arrays
from bertgrams.text.ragged import Ragged

FITTING_SHARE, FITTING_TOKENS = 0.12, (12_000, 60_000)  # of the corpus, to fit the signals on
NOISE_SHARE, NOISE_TOKENS = 0.05, (2000, 30_000)  # of the corpus, for each of the two kinds
OWN_SENTENCES, OWN_TOKENS = 6000, 4000  # whose vectors stand for the corpus in `likeness`


def _match_passages(
    encoder: Encoder, corpus: Corpus, passages: Passages, rng: np.random.Generator
) -> tuple[Matches, Noise]:
    """Each fold's sentences, and babble made from them, against the index without that fold."""

    def embed(pieces: Ragged) -> Tensor:
        return encoder.embed(pieces).half().cpu()

    pieces, trained = passages.pieces, passages.row >= 0
    vectors = torch.empty(len(pieces.ids), encoder.width, dtype=torch.float16)
    vectors[trained[pieces.sentence]] = corpus.vectors[
        corpus.pieces.tokens_of(passages.row[trained])
    ]
    real = Matches.blank(vectors)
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
        real[tokens] = found[: len(tokens)]
        shuffled, before = embed(shuffled_words(own[chosen], rng)), tokens[own.tokens_of(chosen)]
        noises.append((found.residuals[len(tokens) :].clone(), shuffled, vectors[before]))
        progress.advance(len(tokens))
    babbled, shuffled, unshuffled = map(torch.cat, zip(*noises, strict=True))
    return real, Noise(babbled, shuffled, unshuffled.float().mean(0))


def _cross_fit(
    encoder: Encoder,
    real: Matches,
    passages: Passages,
    counts: np.ndarray,
    noise: Noise,
    blur: float,
) -> tuple[Misfit, np.ndarray]:
    """The signals as one half fits them, and [N] surprises, each by the other half's signals."""
    words, surprise = passages.pieces.ids, np.empty(len(passages.pieces.ids))
    most = int(np.clip(FITTING_SHARE * counts.sum(), *FITTING_TOKENS))
    for half in (1, 0):
        inside = passages.halves[passages.pieces.sentence] == half
        fitted, ranked = np.flatnonzero(inside)[:most], np.flatnonzero(~inside)
        misfit = fit_misfit(encoder, real[fitted], words[fitted], counts, noise, blur)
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
        counts, size = corpus.count(fold, own), corpus.size(fold)
        signals[tokens] = corpus_signals(own, counts, reward[tokens], general, size)
    return {
        "general": general,
        "size": corpus.size(),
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


def calibrate_corpus(
    encoder: Encoder, corpus: Corpus, passages: Passages, seed: int, blur: float = 0
) -> tuple[Arrays, Arrays]:
    """All that fluency needs, and the passages' share of the corpus's own side of likeness.
    The passages' rows count in `corpus.pieces`."""
    passages = passages.ranked()
    rng, pieces = np.random.default_rng(seed), passages.pieces
    real, noise = _match_passages(encoder, corpus, passages, rng)
    misfit, surprise = _cross_fit(encoder, real, passages, corpus.word_counts(), noise, blur)
    means, distances = pieces.means(surprise), real.squared_distances()
    ranks, gamma = Ranks.fit(surprise, means, pieces.lengths, passages.run), bandwidth(distances)
    sample, general = (
        rng.permutation(len(surprise))[:OWN_TOKENS],
        encoder.tokenizer.general_frequencies(),
    )
    own = _own_side(corpus, passages, real, kernel(distances, gamma), general, sample)
    own["fluency"] = ranks.of_sentences(means, pieces.lengths)
    own["token_fluency"] = ranks.of_tokens(surprise[sample])
    return misfit.arrays | ranks.arrays | take_probe(encoder) | {"gamma": np.array([gamma])}, own


def calibrate(
    encoder: Encoder, files: Mapping[str, Path], shards: Sequence[Path], seed: int
) -> None:
    """Read `centroids`, `bleu`, `train`, `counts` and `passages`; write `calibration` and
    `own_side`. Only the last training sentences are read, and the folds are among them."""
    arrays, folds = map_arrays(files["centroids"]), map_arrays(files["counts"])["folds"]
    first = max(0, count_sentences(files["train"]) - max(len(folds), OWN_SENTENCES))
    pieces, passages = (
        read_pieces(files["train"], first),
        Passages.of(pq.read_table(files["passages"])),
    )
    folds = np.concatenate([np.full(len(pieces) - len(folds), -1), folds])
    vectors = torch.from_numpy(read_vectors(shards, pieces, first))
    ngrams = BleuTable.from_arrays(map_arrays(files["bleu"]))
    corpus = Corpus(Centroids.from_arrays(arrays), arrays["counts"], ngrams, pieces, vectors, folds)
    calibration, own = calibrate_corpus(
        encoder, corpus, replace(passages, row=passages.row - first), seed
    )
    last = pieces[-OWN_SENTENCES:]
    own["trained_vectors"] = pooled(vectors[-len(last.ids) :], last).astype(np.float16)
    own["trained_folds"], own["trained_lengths"] = (
        folds[-len(last) :],
        np.quantile(pieces.lengths, [0, 1]),
    )
    write_arrays(files["calibration"], calibration)
    write_arrays(files["own_side"], own)
