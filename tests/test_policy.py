"""The GRU against torch's own, and decoding against enumeration."""

import itertools
from collections import Counter

import numpy as np
import pytest
import torch
from scipy import stats

from bertgrams.policy.decoding import Decoding, adjust, decode
from bertgrams.policy.likelihood import log_likelihoods
from bertgrams.policy.reranking import GENERIC_PENALTY, best_of, mutual_information
from bertgrams.text.ragged import Ragged


def everything(length):
    return Ragged.of(list(itertools.product([5, 6, 7, 8], repeat=length)))


def totals(policy, sentences):
    return sentences.sums(log_likelihoods(policy, sentences))


def plain_log_prob(policy, pieces):
    state, previous, total = None, policy.size, 0
    for t, word in enumerate(policy.words_of(np.array(pieces))):
        state = policy.cell(
            policy.words.weight[previous] + policy.remaining.weight[len(pieces) - t], state
        )
        common, rare = (
            policy.head(state).log_softmax(0),
            policy.tail(policy.narrow(state)).log_softmax(0),
        )
        total, previous = total + torch.cat([common[:-1], common[-1] + rare])[word], word
    return total


def test_packed_pass_and_gradient_equal_a_plain_gru_cell(tiny_policy):
    batch, weights = [[5, 8], [7, 6, 5, 8], [6], [8, 8, 7]], list(tiny_policy.parameters())
    ours = tiny_policy(Ragged.of(batch)).log_prob.sum()
    plain = sum(plain_log_prob(tiny_policy, pieces) for pieces in batch)
    torch.testing.assert_close(ours, plain)
    torch.testing.assert_close(
        torch.autograd.grad(ours, weights), torch.autograd.grad(plain, weights)
    )


@pytest.mark.parametrize("how", [Decoding(), Decoding(top_p=1.0)])
def test_samples_follow_the_policy(tiny_policy, how):
    drawn = decode(tiny_policy, np.full(6000, 2), np.random.default_rng(0), how)
    counts, expected = (
        Counter(map(tuple, drawn.tolist())),
        np.exp(totals(tiny_policy, everything(2))),
    )
    assert expected.sum() == pytest.approx(1)
    observed = [counts[tuple(pieces)] for pieces in everything(2).tolist()]
    assert stats.chisquare(observed, 6000 * expected / expected.sum()).pvalue > 0.001


@pytest.mark.parametrize("prompt", [[], [8]])
def test_a_wide_beam_equals_exhaustive_search(tiny_policy, prompt):
    lengths = np.array([2, 4, 3])
    found = decode(tiny_policy, lengths, np.random.default_rng(0), Decoding(beam=64), prompt)
    for length, pieces in zip(lengths, found.tolist(), strict=True):
        options = [p for p in everything(length).tolist() if p[: len(prompt)] == prompt]
        assert pieces == options[totals(tiny_policy, Ragged.of(options)).argmax()]


def test_greedy_is_the_limit_of_top_n_nucleus_and_temperature(tiny_policy):
    ways = Decoding(beam=1), Decoding(top_n=1), Decoding(top_p=1e-6), Decoding(temperature=1e-4)
    found = [
        decode(tiny_policy, np.array([5, 3]), np.random.default_rng(0), how).tolist()
        for how in ways
    ]
    assert found[1:] == found[:-1]


@pytest.mark.parametrize(
    ("how", "expected"),
    [
        (Decoding(top_n=2), [5, 3, 0, 0]),
        (Decoding(top_p=0.85), [10, 6, 3, 0]),
        (Decoding(temperature=0.5), [100, 36, 9, 1]),
        (Decoding(block_ngrams=2), [10, 0, 3, 1]),
        (Decoding(rare_weight=np.log(10)), [1, 1, 1, 1]),
    ],
)
def test_adjustments_by_hand(how, expected):
    counts = torch.tensor([10, 6, 3, 1])
    found = adjust((counts / 20).log()[None], torch.tensor([[0, 1, 0]]), counts, how).softmax(1)
    assert found[0].tolist() == pytest.approx(np.divide(expected, sum(expected)), abs=1e-6)


def test_a_prompt_is_kept_even_with_a_piece_the_policy_lacks(tiny_policy):
    found = decode(tiny_policy, np.array([4, 3]), np.random.default_rng(0), prompt=[99, 5])
    assert [pieces[:2] for pieces in found.tolist()] == [[99, 5]] * 2


def test_reranking_keeps_the_best_of_each_length(tiny_policy):
    candidates = Ragged.of([[5, 6], [5, 8], [5, 7, 7], [5, 6, 8]])
    expected = [
        log_likelihoods(tiny_policy, Ragged.of([p]))[1:].sum()
        - GENERIC_PENALTY * plain_log_prob(tiny_policy, p[1:]).item()
        for p in candidates.tolist()
    ]
    assert mutual_information(tiny_policy, 1, candidates) == pytest.approx(expected, abs=1e-5)
    kept = best_of(lambda _: candidates, np.array([2, 3]), 2, lambda _: np.array([0, 1, 5, 4]))
    assert kept.tolist() == [[5, 8], [5, 7, 7]]
