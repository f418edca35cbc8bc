"""The signals behind a token's surprise, and the measures' intervals, against their libraries."""

import numpy as np
import pytest
import torch
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from support import sentences

from bertgrams import evaluate
from bertgrams.evaluation.coverage import Coverage
from bertgrams.fitting.signals import _discriminant, bigram_walks, shuffled_words
from bertgrams.index.matching import match
from bertgrams.index.ranks import FLUENCY_WEIGHT, UNRANKED, join
from bertgrams.paper.frontier import OTHERS, WITH_INTERVALS, frontier

NEW = sentences(3400)[3000:]


def test_the_direction_is_fishers_and_points_at_the_noise():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(4000, 3)) @ rng.normal(size=(3, 3)) + rng.normal(size=(4000, 3))
    points[2000:] += [1, -1, 0.5]
    model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1 / 1.1)
    expected = model.fit(points, np.arange(4000) >= 2000).coef_[0] / 1.1
    real, noise = torch.tensor(points).float().split(2000)
    assert _discriminant(real.T.cov(correction=0), noise, real.mean(0)) == pytest.approx(
        expected, rel=1e-3
    )


def test_whitened_residuals_vary_alike_in_every_direction(scorer):
    residuals = match(
        scorer.encoder, scorer.index.centroids, scorer.tokenizer.encode(NEW)
    ).residuals
    white = residuals.numpy() @ scorer.index.calibration["whitening"].T
    spread = np.linalg.eigvalsh(white.T @ white / len(white))
    assert 0.7 < np.median(spread) <= spread.max() < 2.5


@pytest.mark.parametrize(("spoil", "signal"), [(bigram_walks, 2), (shuffled_words, 3)])
def test_each_direction_finds_its_own_kind_of_noise(scorer, spoil, signal):
    real = scorer.tokenizer.encode(NEW)
    good, bad = (
        scorer.measurer.misfit.signals(match(scorer.encoder, scorer.index.centroids, pieces))[
            :, signal
        ]
        for pieces in (real, spoil(real, np.random.default_rng(1)))
    )
    assert stats.ttest_ind(bad, good).statistic > 3


def test_an_unseen_word_is_as_surprising_as_such_words_are_rare(scorer):
    misfit = scorer.measurer.misfit
    mean, _, grading, _ = misfit.arrays["unseen_scale"]
    (found,) = misfit.surprise_of(np.array([mean]), np.array([50]), np.array([False]))
    assert found == pytest.approx(grading * np.log(2) - np.log(misfit.arrays["misfit_scale"][2]))


def test_typicality_weighs_form_above_voice():
    fluency, likeness = np.array([[3.0, 0], [0, 3]])
    surprises = FLUENCY_WEIGHT * stats.norm.logsf(fluency), stats.norm.logsf(likeness)
    found = join(fluency, likeness, UNRANKED)
    assert found == pytest.approx(np.hypot(*surprises) ** 0.5, rel=1e-4)
    assert found[0] > found[1]


def test_repeating_one_rare_bertgram_does_not_cover_its_pool(scorer, monkeypatch):
    monkeypatch.setattr("bertgrams.evaluation.coverage.MIN_CELL_SHARE", 0.05)
    coverage, rarest = Coverage(scorer.index), scorer.index.counts.argmin()
    pool = coverage.expected[coverage.cells[rarest]]
    assert coverage(np.full(100_000, rarest)) < 0.2 * pool


def test_rare_words_are_counted_by_the_token(scorer):
    row, _ = evaluate(scorer, {"a": ["She opened the 7"] * 4}, judge=None)
    assert row["rare_words"] == 0.25


def test_the_frontiers_intervals_are_students():
    values = [0.5, 0.6, 0.9]
    draws = [
        dict.fromkeys(WITH_INTERVALS + OTHERS, v) | {"temperature": 1, "samples": 9} for v in values
    ]
    (row,) = frontier({"ml": draws})
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (row["rho2_low"], row["rho2_high"]) == pytest.approx(expected)
