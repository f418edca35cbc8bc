"""The trial at equal diversity: where it stops, what it chooses, and its intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from nltk import bigrams
from scipy import stats
from support import sentences

from bertgrams.paper.equal_diversity import MEANS, summary
from bertgrams.paper.trial import arm_recipe, at_diversity, best_point, train_to
from bertgrams.policy import training as training_module
from bertgrams.policy.gru import Policy
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.settings import load_settings
from bertgrams.text.ragged import Ragged

RL = load_settings().rl


def rho2(samples):
    pairs = [pair for ids in samples for pair in bigrams(ids)]
    return len(set(pairs)) / len(pairs)


@pytest.fixture
def train(scorer):
    corpus = scorer.tokenizer.encode(sentences(120))

    def run(targets, steps=300, checkpoint=None):
        policy = Policy.for_corpus(corpus, 0, hidden=32, embedding=8, common_pieces=30)
        rewards = Rewards(arm_recipe("n-gram", RL, steps, 0.02, 0), scorer.index.bleu)
        training = Training(policy, 0.02, 1, checkpoint)
        return train_to(training, rewards, targets, 100), training

    return run


def test_the_arms_differ_from_the_papers_recipe_only_as_named():
    ours, ngram, guarded = (
        arm_recipe(arm, RL, RL.steps, RL.learning_rate, RL.beta)
        for arm in ("ours", "n-gram", "guarded")
    )
    assert ours == replace(Recipe.paper(RL, 0.25), snapshots=1)
    assert ngram == replace(ours, bertgram_weight=0, bleu_weight=1)
    assert guarded == replace(ours, guarded_for_kernel=True)


def test_training_stops_at_each_diversity_in_turn(train, scorer):
    points, training = train([0.15, 0.3])
    assert [(point["target"], point["reached"]) for point in points] == [(0.3, True), (0.15, True)]
    assert 0 < points[0]["step"] < points[1]["step"] == training.step < 300
    for point in points:
        assert rho2(point["samples"]) == pytest.approx(point["target"], abs=0.015)
        assert 0.8 < point["temperature"] < 1.4
        bleu = scorer.index.bleu.score(Ragged.of(point["samples"]))
        assert point["reward"] == pytest.approx(bleu.mean(), 1e-5)


def test_a_diversity_that_training_does_not_reach_is_marked(train):
    (point,), training = train([0.15], steps=2)
    assert (point["reached"], point["step"]) == (False, 2)
    assert point["temperature"] < 0.8
    assert at_diversity(training.policy, 0.999, 100, 0)[0] > 1


def test_a_resumed_trial_keeps_its_earlier_points(train, tmp_path, monkeypatch):
    whole, _ = train([0.15, 0.3])
    monkeypatch.setattr(training_module, "SECONDS_BETWEEN_CHECKPOINTS", 0)

    def update_until_killed(self, loss, update=Training.update):
        if self.step == whole[0]["step"] + 2:
            raise KeyboardInterrupt
        update(self, loss)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Training, "update", update_until_killed)
        train([0.15, 0.3], checkpoint=tmp_path / "checkpoint")
    assert train([0.15, 0.3], checkpoint=tmp_path / "checkpoint")[0] == whole


def test_the_best_setting_is_one_that_reached_the_target():
    rows = [(0.3, True, 0.5), (0.3, True, 0.6), (0.3, False, 0.9), (0.1, True, 0.9)]
    sweep = [dict(zip(("target", "reached", "reward"), row, strict=True)) for row in rows]
    assert best_point(sweep, 0.3) is sweep[1]


def test_the_intervals_are_students_and_welchs_on_logarithms():
    ours, ngram = np.log([40, 50, 44]), np.log([60, 90, 70])
    models = ["ours"] * 3 + ["n-gram"] * 3
    runs = pd.DataFrame({"model": models, "target": 0.3, "gpt2_ppl": np.exp([*ours, *ngram])})
    row, baseline = summary(runs.assign(**dict.fromkeys(MEANS, 1.0)))
    assert np.log(row["gpt2_ppl_high"]) == pytest.approx(
        ours.mean() + 4.303 * stats.sem(ours), 1e-4
    )
    a, b = stats.sem(ours) ** 2, stats.sem(ngram) ** 2
    margin = stats.t.ppf(0.975, (a + b) ** 2 / (a**2 / 2 + b**2 / 2)) * (a + b) ** 0.5
    expected = ours.mean() - ngram.mean() + np.array([-margin, 0, margin])
    assert np.log([row["ratio_low"], row["ratio"], row["ratio_high"]]) == pytest.approx(expected)
    assert baseline["ratio"] == 1
