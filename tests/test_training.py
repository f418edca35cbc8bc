"""Gradients against enumeration, and checkpoints against unbroken runs."""

import copy
import itertools

import numpy as np
import pytest
import torch
from support import gradient, sentences

from bertgrams import BertgramsError
from bertgrams.index.bleu import BleuTable
from bertgrams.policy import training as training_module
from bertgrams.policy.decoding import sample
from bertgrams.policy.gru import Policy
from bertgrams.policy.likelihood import held_out_loss, train_likelihood
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.reinforce import policy_gradient_loss, reinforce
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.settings import load_settings
from bertgrams.text.ragged import Ragged

PAIRS = Ragged.of(list(itertools.product([5, 6, 7, 8], repeat=2)))
BLEU = BleuTable.fit(Ragged.of([[5, 6], [7, 5]]))
BY_BLEU = Recipe(steps=40, batch=64, learning_rate=0.05, bleu_weight=1)


def log_probabilities(policy):
    return policy(PAIRS).log_prob.view(-1, 2).sum(1)


def test_expected_policy_gradient_is_exact_up_to_the_baseline(tiny_policy):
    chances, rewards = log_probabilities(tiny_policy).exp(), Rewards(BY_BLEU, BLEU)
    exact = gradient((chances * torch.tensor(BLEU.score(PAIRS))).sum(), tiny_policy)
    expected = torch.zeros_like(exact)
    for rows in itertools.product(range(len(PAIRS)), repeat=2):  # every batch of B = 2
        batch = PAIRS[np.array(rows)]
        loss = policy_gradient_loss(tiny_policy(batch), batch, rewards.returns(batch, {})[0])
        expected -= chances[list(rows)].prod().item() * gradient(loss, tiny_policy)
    assert exact.norm() > 0.01
    torch.testing.assert_close(expected, exact * (2 - 1) / 2, atol=1e-6, rtol=1e-3)


def test_entropy_and_kl_are_unbiased(tiny_policy):
    anchor = copy.deepcopy(tiny_policy)
    anchor.tail.bias.data[0] += 1
    anchor.head.bias.data[0] += 1
    own, choices = log_probabilities(tiny_policy), tiny_policy(PAIRS)
    for estimate, exact in (
        (choices.entropy(), -own),
        (choices.divergence(anchor(PAIRS)), own - log_probabilities(anchor)),
    ):
        torch.testing.assert_close(own.exp() @ estimate.view(-1, 2).sum(1), own.exp() @ exact)


def test_reinforce_raises_the_reward(tiny_policy):
    def mean_bleu():
        return BLEU.score(sample(tiny_policy, 500, np.random.default_rng(0))).mean()

    before = mean_bleu()
    reinforce(Training(tiny_policy, 0.05, 0, None), Rewards(BY_BLEU, BLEU))
    assert mean_bleu() > before + 0.05


@pytest.fixture
def corpus(scorer):
    return scorer.tokenizer.encode(sentences(120))


def new_policy(corpus):
    return Policy.for_corpus(corpus, 0, hidden=32, embedding=8, common_pieces=30)


def test_training_stops_by_itself_at_the_best_held_out_loss(corpus):
    training = Training(new_policy(corpus[:30]), 0.03, 0, None)
    step = train_likelihood(training, corpus[:30], corpus[30:], load_settings().pretrain, None)
    assert step < training.step
    training.finish(step, "best")
    losses = [check["held_out_loss"] for check in training.facts["history"]]
    assert held_out_loss(training.policy, corpus[30:]) == pytest.approx(min(losses))


@pytest.mark.parametrize("loop", ["likelihood", "anchored"])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    corpus, scorer, tmp_path, monkeypatch, loop
):
    short = {"steps": 12, "batch": 8}
    every_term = dict.fromkeys(
        ["ml_weight", "coverage_weight", "typicality_weight", "guarded_weight"], 0.3
    )
    settings = load_settings({"pretrain": short, "anchored": short | every_term})
    monkeypatch.setattr(training_module, "SECONDS_BETWEEN_CHECKPOINTS", 0)

    def run(checkpoint):
        training = Training(new_policy(corpus), 0.01, 3, checkpoint)
        if loop == "likelihood":
            train_likelihood(training, corpus, corpus, settings.pretrain, 12)
        else:
            rewards = Rewards(Recipe.anchored(settings.anchored), scorer.index.bleu, scorer)
            reinforce(training, rewards, new_policy(corpus), corpus)
        return training.policy.state_dict()

    def update_until_killed(self, loss, update=Training.update):
        if self.step == 7:
            raise KeyboardInterrupt
        update(self, loss)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Training, "update", update_until_killed)
        run(tmp_path / "checkpoint")
    assert Training(new_policy(corpus), 0.01, 3, tmp_path / "checkpoint").step == 7
    torch.testing.assert_close(run(tmp_path / "checkpoint"), run(None), rtol=0, atol=0)


def test_prices_restore_the_variety_that_sharpening_takes(scorer):
    corpus = scorer.tokenizer.encode(sentences(600))
    anchor, short = new_policy(corpus), {"steps": 80, "batch": 64, "learning_rate": 0.02}
    train_likelihood(
        Training(anchor, 0.02, 0, None),
        corpus,
        corpus,
        load_settings({"pretrain": short}).pretrain,
        80,
    )

    def distance_from_corpus(price_rate):
        recipe = load_settings(
            {"anchored": {"batch": 64, "anchor_temperature": 0.3, "price_rate": price_rate}}
        ).anchored
        policy, rewards = copy.deepcopy(anchor), Rewards(Recipe.anchored(recipe), BLEU)
        reinforce(Training(policy, 0.01, 0, None), rewards, anchor, corpus)
        both = sample(policy, 3000, np.random.default_rng(0)).ids, corpus.ids
        return np.abs(
            np.subtract(*(np.bincount(ids, minlength=200) / len(ids) for ids in both))
        ).sum()

    assert distance_from_corpus(load_settings().anchored.price_rate) < 0.75 * distance_from_corpus(
        0
    )


def test_a_nan_loss_names_the_step(tiny_policy):
    with pytest.raises(BertgramsError, match="NaN or infinite at step 1"):
        Training(tiny_policy, 0.1, 0, None).update(tiny_policy(PAIRS).log_prob.sum() * np.nan)


@pytest.mark.parametrize(
    "damage", [lambda data: data[:99], lambda data: data[:-900] + b"#" * 9 + data[-891:]]
)
def test_a_damaged_checkpoint_is_refused_by_name(tiny_policy, tmp_path, damage):
    path = tmp_path / "state.safetensors"
    Training(tiny_policy, 0.1, 0, None).save(path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BertgramsError, match=r"state\.safetensors is damaged"):
        Training(tiny_policy, 0.1, 0, path)
