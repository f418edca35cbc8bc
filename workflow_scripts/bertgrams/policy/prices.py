"""Holding a policy to the corpus's frequencies, by a price on each unigram and bigram it overuses.

A sharper policy writes better sentences, but the same few phrases. Prices are the Lagrange
multipliers of "use nothing more often than the corpus does": each rises while its n-gram is
overused, and falls back to 0 when it is not.
"""

import numpy as np
import torch
from torch import Tensor

from bertgrams.policy.gru import Choices, Policy
from bertgrams.text.ragged import Ragged, budgeted

MEMORY = 0.7  # of the running frequencies, per step
FLOOR = 2.5e-4  # about one use in 600 short sentences; rarer n-grams are priced less and less
DAMPING = 8  # steps' worth of rise that are charged at once, since the policy answers late


def _cells(policy: Policy, sentences: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Each token's row (the word before it) and column in a table over the softmax's first
    level. All rare words count as one, and the last row is the start of a sentence."""
    words = np.minimum(policy.words_of(sentences.ids), policy.common)
    return np.where(sentences.position > 0, np.roll(words, 1), policy.common + 1), words


class Prices:
    def __init__(
        self, policy: Policy, corpus: Ragged, rate: float, state: dict[str, Tensor]
    ) -> None:
        self.policy, self.rate = policy, rate
        counts = np.zeros((policy.common + 3, policy.common + 1), np.float32)
        for rows in budgeted(corpus.lengths, 1_000_000):
            np.add.at(counts, _cells(policy, corpus[rows]), 1)
        counts[-1] = counts.sum(0)  # one more row holds the unigrams
        target = torch.from_numpy(counts / len(corpus.ids)).to(policy.device)
        self.allowed = target + FLOOR
        self.usage = state.setdefault("usage", target)
        self.prices = state.setdefault("prices", torch.zeros_like(target))

    def cost(self, samples: Ragged, choices: Choices) -> Tensor:
        """[N] the expected price of each choice, exact over the vocabulary. Updates the prices."""
        rows = torch.from_numpy(_cells(self.policy, samples)[0]).to(self.policy.device)
        chances = choices.common.exp()  # [N, C + 1]
        with torch.no_grad():
            share = (1 - MEMORY) / len(rows)
            self.usage.mul_(MEMORY).index_add_(0, rows, chances, alpha=share)
            self.usage[-1] += share * chances.sum(0)
            rise = (self.usage + FLOOR).div_(self.allowed).log_().mul_(self.rate)
            self.prices.add_(rise).clamp_(min=0)
            charged = rise.mul_(DAMPING).add_(self.prices).clamp_(min=0)
        return (chances * (charged[rows] + charged[-1])).sum(1)
