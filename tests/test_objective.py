"""Each term of RL's objective, against the same written out plainly."""

import copy
import itertools
from dataclasses import replace

import pytest
import torch
from support import gradient, sentences

from bertgrams.policy import reinforce as loop
from bertgrams.policy.likelihood import likelihood_step, train_likelihood
from bertgrams.policy.recipes import Recipe
from bertgrams.policy.rewards import Rewards
from bertgrams.policy.training import Training
from bertgrams.scoring.guarded import piece_rewards
from bertgrams.settings import load_settings
from bertgrams.text.ragged import Ragged

NOTHING = Recipe(steps=1, batch=16, learning_rate=0.1)
PAIRS = Ragged.of(list(itertools.product([5, 6, 7, 8], repeat=2)))


@pytest.fixture
def samples(scorer):
    return scorer.tokenizer.encode(["She opened the door.", "He the red boat mended at dawn."])


def test_the_papers_return_is_weighted_bleu_and_kernel_from_each_token_on(scorer, samples):
    recipe, bleu = Recipe.paper(load_settings().rl, 0.25), scorer.index.bleu
    expected = []
    for row in range(len(samples)):
        one = samples[row : row + 1]
        each = 0.75 * bleu.shaped(one) + 0.25 * scorer.measure_pieces(one).reward / len(one.ids)
        expected += [each[t:].sum() for t in range(len(each))]
    assert Rewards(recipe, bleu, scorer).returns(samples, {})[0] == pytest.approx(expected, 1e-4)


def test_surprise_costs_a_token_and_fades_over_its_neighbours(scorer, samples):
    one, recipe = samples[1:], replace(NOTHING, typicality_weight=2, credit_decay=0.5)
    surprise = scorer.measure_pieces(one).surprise.clip(max=10)
    own = 2 * (surprise.mean() - surprise)
    expected = [sum(r * 0.5 ** abs(s - t) for s, r in enumerate(own)) for t in range(len(own))]
    assert Rewards(recipe, None, scorer).returns(one, {})[0] == pytest.approx(expected)


def test_the_guarded_reward_takes_the_kernels_place_or_is_shared_with_neighbours(scorer, samples):
    one = samples[1:]
    earned = piece_rewards(scorer.measurer, one, scorer.measure_pieces(one))
    places = range(len(earned))
    in_place = replace(NOTHING, bertgram_weight=0.25, guarded_for_kernel=True)
    expected = [0.25 * earned[t:].sum() / len(earned) for t in places]
    assert Rewards(in_place, None, scorer).returns(one, {})[0] == pytest.approx(expected)
    shared, own = replace(NOTHING, guarded_weight=2, credit_decay=0.5), earned - earned.mean()
    expected = [sum(2 * own[s] * 0.5 ** abs(s - t) for s in places) for t in places]
    assert Rewards(shared, None, scorer).returns(one, {})[0] == pytest.approx(expected)


def test_an_overused_bertgram_costs(scorer):
    texts, state = ["She opened the door."] * 30 + sentences(30), {}
    batch, rewards = (
        scorer.tokenizer.encode(texts),
        Rewards(replace(NOTHING, coverage_weight=1), None, scorer),
    )
    returns = [batch.means(rewards.returns(batch, state)[0]) for _ in range(10)][-1]
    assert returns[0] < 0 < returns[30:].mean()


def step_gradient(policy, monkeypatch, anchor=None, **terms):
    """The expectation of one step's gradient over the sentences of two pieces."""
    losses, training, total = [], Training(policy, 0.1, 0, None), 0
    monkeypatch.setattr(training, "update", losses.append)
    for row, chance in enumerate(policy(PAIRS).log_prob.view(-1, 2).sum(1).exp().tolist()):
        monkeypatch.setattr(loop, "sample", lambda *_, row=row: PAIRS[row : row + 1])
        loop.reinforce_step(
            training, Rewards(replace(NOTHING, batch=1, **terms)), anchor, PAIRS[:1]
        )
        total = total + chance * gradient(losses[-1], policy)
    return total


def conditionals(policy):
    """[4] the first word's log-probabilities, and [4, 4] the second's after each."""
    each = policy(PAIRS).log_prob.view(4, 4, 2)
    return each[:, 0, 0], each[:, :, 1]


def expected_by_position(policy, first_values, second_values):
    """Each position's expectation. As in the loop, no gradient passes through the prefix."""
    first, second = (part.exp() for part in conditionals(policy))
    return first @ first_values, first.detach() @ (second * second_values).sum(1)


def test_entropy_is_raised_with_the_weight_of_equation_8(tiny_policy, monkeypatch):
    first, second = expected_by_position(tiny_policy, *conditionals(tiny_policy))
    expected = gradient(0.3 * (first + 2**-0.75 * second), tiny_policy)
    found = step_gradient(tiny_policy, monkeypatch, beta=0.3, alpha=0.75)
    torch.testing.assert_close(found, expected)


def test_divergence_from_the_sharpened_anchor_is_lowered(tiny_policy, monkeypatch):
    anchor = copy.deepcopy(tiny_policy).requires_grad_(False)
    anchor.head.bias[0] += 1
    pairs = zip(conditionals(tiny_policy), conditionals(anchor), strict=True)
    gaps = (own - (other / 0.4).log_softmax(-1) for own, other in pairs)
    expected = gradient(2 * 0.4 * sum(expected_by_position(tiny_policy, *gaps)), tiny_policy)
    found = step_gradient(tiny_policy, monkeypatch, anchor, kl_weight=2, anchor_temperature=0.4)
    torch.testing.assert_close(found, expected)


def test_teacher_forcing_is_mixed_in_with_its_weight(tiny_policy, monkeypatch):
    expected = gradient(-0.4 * tiny_policy(PAIRS[:1]).log_prob.sum(), tiny_policy)
    torch.testing.assert_close(step_gradient(tiny_policy, monkeypatch, ml_weight=0.4), expected)


@pytest.mark.parametrize(("scale", "norm"), [(1000, 1), (0.25, 0.25)])
def test_only_a_gradient_longer_than_one_is_clipped(tiny_policy, scale, norm):
    training, loss = Training(tiny_policy, 0.1, 0, None), tiny_policy(PAIRS).log_prob.sum()
    training.update(scale * loss / gradient(loss, tiny_policy).norm())
    moments = [state["exp_avg"].flatten() for state in training.optimiser.state.values()]
    assert torch.cat(moments).norm().item() == pytest.approx(0.1 * norm, rel=1e-4)  # 1 - β1


def test_the_weights_end_as_their_moving_average(tiny_policy):
    def weights(steps, averaging):
        policy, recipe = copy.deepcopy(tiny_policy), replace(NOTHING, beta=1, averaging=averaging)
        loop.reinforce(Training(policy, 0.1, 0, None), Rewards(replace(recipe, steps=steps)))
        return policy.head.bias

    first, second, third = (weights(steps, 0) for steps in (1, 2, 3))
    torch.testing.assert_close(weights(3, 0.6), 0.6 * (first + second) / 2 + 0.4 * third)


def test_dropout_keeps_the_states_mean(tiny_policy):
    masks = []
    tiny_policy.register_forward_pre_hook(lambda _, inputs: masks.append(inputs[1]))
    likelihood_step(Training(tiny_policy, 0.1, 0, None), Ragged.of([[5, 6]] * 500), 0.3)
    assert (masks[0] == 0).float().mean() == pytest.approx(0.3, abs=0.02)
    assert masks[0].mean() == pytest.approx(1, abs=0.03)


def test_each_setback_halves_the_learning_rate(tiny_policy):
    training, settings = Training(tiny_policy, 0.08, 0, None), load_settings().pretrain
    train_likelihood(training, PAIRS[:1], PAIRS[5:], settings, None)
    assert training.facts["learning_rate"] == 0.08 / 2**settings.patience
