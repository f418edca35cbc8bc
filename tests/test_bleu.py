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
from bertgrams.fitting import counting
from bertgrams.index.bleu import BleuTable
from bertgrams.storage import map_arrays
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


@pytest.mark.parametrize(("block", "rows"), [(10**6, 10**6), (100, 50), (1, 1)])
def test_counting_in_blocks_on_disk_changes_nothing(monkeypatch, tmp_path, block, rows):
    rng = np.random.default_rng(0)
    texts = [rng.integers(3 + n // 8, size=rng.integers(1, 9)).tolist() for n in range(120)]
    monkeypatch.setattr(counting, "TOKENS_PER_BLOCK", block)
    monkeypatch.setattr(counting, "ROWS_IN_MEMORY", rows)
    counting.count_ngrams((Ragged.of(texts[n : n + 8]) for n in range(0, 120, 8)), tmp_path / "t")
    whole = BleuTable.fit(Ragged.of(texts))
    whole.sentences = np.unique(whole.sentences)
    np.testing.assert_equal(vars(BleuTable.from_arrays(map_arrays(tmp_path / "t"))), vars(whole))


def test_copies_are_whole_sentences():
    table = BleuTable.fit(Ragged.of([[1, 2, 3], [4]]))
    assert table.is_copy(Ragged.of([[1, 2], [4], [1, 2, 3]])).tolist() == [False, True, True]
