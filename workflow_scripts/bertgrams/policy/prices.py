"""The prices of overused n-grams for the GRU, which pays them over its whole softmax."""

import numpy as np
import torch
from torch import Tensor

from bertgrams.policy.gru import Choices, Policy
from bertgrams.scoring.prices import Prices, cells
from bertgrams.text.ragged import Ragged, budgeted


class PolicyPrices:
    def __init__(
        self, policy: Policy, corpus: Ragged, rate: float, state: dict[str, Tensor]
    ) -> None:
        self.policy = policy
        counts = np.zeros((policy.common + 3, policy.common + 1), np.float32)
        for rows in budgeted(corpus.lengths, 1_000_000):
            np.add.at(counts, self._cells(corpus[rows]), 1)
        counts[-1] = counts.sum(0)
        target = torch.from_numpy(counts / len(corpus.ids)).to(policy.device)
        self.prices = Prices(target, rate, state)

    def _cells(self, sentences: Ragged) -> tuple[np.ndarray, np.ndarray]:
        return cells(self.policy.words_of(sentences.ids), sentences, self.policy.common)

    def cost(self, samples: Ragged, choices: Choices) -> Tensor:
        """[N] the expected price of each choice. Updates the prices."""
        rows = torch.from_numpy(self._cells(samples)[0]).to(self.policy.device)
        chances = choices.common.exp()  # [N, C + 1]
        self.prices.note(rows, chances.detach(), len(rows))
        charged = self.prices.step()
        return (chances * (charged[rows] + charged[-1])).sum(1)
