"""From word pieces to each token's measures, and from those to the three calibrated scores."""

from functools import cached_property

import numpy as np
import torch
from scipy.special import ndtr

from bertgrams.encoder.model import Encoder
from bertgrams.index.likeness import ORDER, Likeness, corpus_signals
from bertgrams.index.matching import Matches, kernel, match, pooled, without_own
from bertgrams.index.misfit import Misfit
from bertgrams.index.parts import Index
from bertgrams.index.ranks import Ranks, join
from bertgrams.scoring.results import TokenMeasures
from bertgrams.text.ngrams import own_counts
from bertgrams.text.ragged import Ragged, budgeted

CENTROIDS_PER_STEP = 50_000  # copied at once, to take a sentence's own tokens out of them


class Measurer:
    def __init__(self, index: Index, encoder: Encoder) -> None:
        self.index, self.encoder = index, encoder
        self.misfit, self.fluency = Misfit(index.calibration, encoder), Ranks(index.calibration)
        self.likeness = index.likeness and Likeness(index.likeness)

    @cached_property
    def _word_counts(self) -> np.ndarray:
        return self.index.centroids.word_totals(self.index.counts)

    def _leave_out(self, pieces: Ragged, copies: np.ndarray, matches: Matches) -> None:
        """A sentence of the corpus is no evidence for itself. Changes `matches`."""
        centroids, own = self.index.centroids, pieces[copies]
        for step in budgeted(own.sums(centroids.sizes[own.ids]), CENTROIDS_PER_STEP):
            at = pieces.tokens_of(copies[step])
            words, groups = pieces.ids[at], pieces.sentence[at]
            matches[at] = without_own(
                centroids, self.index.counts, words, groups, matches[at], at >= 0
            )

    def _unlikeness(
        self, likeness: Likeness, pieces: Ragged, copies: np.ndarray, matches: Matches
    ) -> np.ndarray:
        arrays, vectors = likeness.arrays, matches.vectors.float()
        ngrams = self.index.ngrams
        counts = ngrams.counts(pieces, ORDER) if ngrams else self._word_counts[None, pieces.ids]
        along = (vectors @ torch.tensor(arrays["direction"]).to(vectors)).cpu().numpy()
        along -= arrays["centre"] @ arrays["direction"]
        if len(copies):
            own, at = pieces[copies], pieces.tokens_of(copies)
            counts[:, at] -= [own_counts(own, n + 1) for n in range(ORDER)]
            pull = likeness.own_pull(pooled(vectors[at], own))[own.sentence]
            along[at] += np.einsum("nd,nd->n", vectors[at].cpu().numpy() - arrays["centre"], pull)
        reward = kernel(matches.squared_distances(), self.index.calibration["gamma"][0])
        signals = corpus_signals(pieces, counts, reward, arrays["general"], arrays["size"][:2])
        return likeness.unlikeness(pieces.ids, signals, along)

    def measure(self, pieces: Ragged) -> TokenMeasures:
        return self.of_matches(pieces, match(self.encoder, self.index.centroids, pieces))

    def of_matches(self, pieces: Ragged, matches: Matches) -> TokenMeasures:
        rows = matches.rows.cpu().numpy().copy()
        reward = kernel(matches.squared_distances(), self.index.gamma)
        unlikeness = np.zeros(len(rows))
        if self.likeness:  # format 1 has neither that nor the leaving out
            ngrams = self.index.ngrams  # an exported index cannot tell its own sentences
            copies = np.flatnonzero(ngrams.is_copy(pieces) if ngrams else [])
            self._leave_out(pieces, copies, matches)
            unlikeness = self._unlikeness(self.likeness, pieces, copies, matches)
        return TokenMeasures(rows, reward, self.misfit.surprise(matches, pieces.ids), unlikeness)

    def of_tokens(self, tokens: TokenMeasures) -> dict[str, np.ndarray]:
        """Each score that the index has, from 0 to 1."""
        found = {
            "fluency": (fluency := self.fluency.of_tokens(tokens.surprise)),
            "typicality": fluency,
        }
        if self.likeness:
            arrays = self.likeness.arrays
            found["likeness"] = Ranks(arrays).of_tokens(tokens.unlikeness)
            found["typicality"] = join(fluency, found["likeness"], arrays["token_join_knots"])
        return {name: ndtr(-deviates) for name, deviates in found.items()}

    def of_texts(
        self, tokens: TokenMeasures, pieces: Ragged, texts: Ragged
    ) -> dict[str, np.ndarray]:
        """The same for texts, which group the sentences of `pieces`. One with no tokens gets 0."""
        fluency = self.fluency.of_texts(tokens.surprise, pieces, texts)
        found = {"fluency": fluency, "typicality": fluency}
        if self.likeness:
            arrays = self.likeness.arrays
            found["likeness"] = Ranks(arrays).of_texts(tokens.unlikeness, pieces, texts)
            found["typicality"] = join(fluency, found["likeness"], arrays["join_knots"])
        return {
            name: ndtr(-deviates) * (texts.sums(pieces.lengths) > 0)
            for name, deviates in found.items()
        }
