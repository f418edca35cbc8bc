"""Against NLTK."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import (
    SmoothingFunction,
    brevity_penalty,
    closest_ref_length,
    sentence_bleu,
)

from bertgrams.evaluation.diversity import self_bleu
from bertgrams.index import bleu
from bertgrams.index.bleu import BleuTable
from bertgrams.text.ragged import Ragged


def corpora(pieces, fewest=1):
    return st.lists(
        st.lists(st.sampled_from(pieces), min_size=1, max_size=9), min_size=fewest, max_size=8
    )


def nltk_bleu(references, candidate):
    penalty = brevity_penalty(closest_ref_length(references, len(candidate)), len(candidate))
    return (
        sentence_bleu(references, candidate, smoothing_function=SmoothingFunction().method3)
        / penalty
    )


@given(corpora([0, 1, 2, 250_000]), corpora([0, 1, 2, 3, 250_000, 250_001]))
def test_every_prefix_equals_nltk_without_its_brevity_penalty(references, candidates):
    table, batch = BleuTable.fit(Ragged.of(references)), Ragged.of(candidates)
    assert table.score(batch) == pytest.approx([nltk_bleu(references, c) for c in candidates])
    for candidate, shaped in zip(candidates, batch.padded(table.shaped(batch)), strict=True):
        prefixes = [nltk_bleu(references, candidate[: n + 1]) for n in range(len(candidate))]
        assert shaped.cumsum()[: len(candidate)] == pytest.approx(prefixes)


@given(corpora([0, 1, 2], fewest=2))
def test_self_bleu_equals_nltk_against_the_others(samples):
    expected = [nltk_bleu(samples[:n] + samples[n + 1 :], s) for n, s in enumerate(samples)]
    assert self_bleu(Ragged.of(samples)) == pytest.approx(np.mean(expected))


def test_fitting_in_passes_changes_nothing(monkeypatch):
    corpus = Ragged.of(np.random.default_rng(0).integers(30, size=(200, 7)).tolist())
    whole = BleuTable.fit(corpus).to_arrays()
    monkeypatch.setattr(bleu, "TOKENS_PER_PASS", 100)
    np.testing.assert_equal(BleuTable.fit(corpus).to_arrays(), whole)


def test_copies_are_whole_sentences():
    table = BleuTable.fit(Ragged.of([[1, 2, 3], [4]]))
    assert table.is_copy(Ragged.of([[1, 2], [4], [1, 2, 3]])).tolist() == [False, True, True]
