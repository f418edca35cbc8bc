"""Holding a model to the corpus's frequencies, by a price on each unigram and bigram it overuses.

A sharper model writes better sentences, but the same few phrases. Prices are the Lagrange
multipliers of "use nothing more often than the corpus does": each rises while its n-gram is
overused, and falls back to 0 when it is not.
"""

import numpy as np
import torch
from torch import Tensor

from bertgrams.index.parts import Index
from bertgrams.text.ragged import Ragged

MEMORY = 0.7  # of the running frequencies, per step
FLOOR = 2.5e-4  # about one use in 600 short sentences; rarer n-grams are priced less and less
DAMPING = 8  # steps' worth of rise that are charged at once, since the model answers late
COMMON_PIECES = 2048


def cells(words: np.ndarray, sentences: Ragged, common: int) -> tuple[np.ndarray, np.ndarray]:
    """Each token's row (the word before it) and column, from words in order of frequency. All rare
    words count as one, and the row after theirs is the start of a sentence."""
    words = np.minimum(words, common)
    return np.where(sentences.position > 0, np.roll(words, 1), common + 1), words


class Prices:
    """`target` is [common + 3, common + 1] shares of the corpus's tokens: the bigrams by `cells`,
    and in the last row the unigrams. `state` holds all that changes."""

    def __init__(self, target: Tensor, rate: float, state: dict[str, Tensor]) -> None:
        self.allowed, self.rate = target + FLOOR, rate
        self.usage = state.setdefault("usage", target)
        self.prices = state.setdefault("prices", torch.zeros_like(target))

    def note(self, rows: Tensor, uses: Tensor, tokens: int) -> None:
        """A step of so many tokens: [n] rows, and [n, common + 1] their uses of each column."""
        share = (1 - MEMORY) / tokens
        self.usage.mul_(MEMORY).index_add_(0, rows, uses, alpha=share)
        self.usage[-1] += share * uses.sum(0)

    def step(self) -> Tensor:
        """Move the prices, and return what each cell is now charged."""
        rise = (self.usage + FLOOR).div_(self.allowed).log_().mul_(self.rate)
        self.prices.add_(rise).clamp_(min=0)
        return rise.mul_(DAMPING).add_(self.prices).clamp_(min=0)


class SamplePrices:
    """For any model, by the encoder's pieces of what it wrote. An exported index has no bigrams, so
    there only words have a price."""

    def __init__(self, index: Index, rate: float, state: dict[str, Tensor]) -> None:
        counts = index.centroids.word_totals(index.counts)
        self.ranks = np.argsort(np.argsort(-counts, kind="stable"))
        self.common = common = min(COMMON_PIECES, int(np.count_nonzero(counts)))
        column, table = np.minimum(self.ranks, common), np.zeros((common + 3, common + 1))
        table[-1] = np.bincount(column, counts, common + 1)
        if ngrams := index.ngrams:
            first, second = np.divmod(ngrams.keys[1], ngrams.base)
            np.add.at(table, (column[ngrams.keys[0][first]], column[second]), ngrams.totals[1])
            table[-2] = (table[-1] - table[:-2].sum(0)).clip(0)  # uses that follow no word
        else:
            table[:-1] = counts.sum()
        self.prices = Prices(torch.from_numpy(table / counts.sum()).float(), rate, state)

    def cost(self, sentences: Ragged, written: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Of the pieces that the model has `written`. It goes by earlier steps alone, so that no
        n-gram pays for its own single use."""
        found = cells(self.ranks[sentences.ids], sentences, self.common)
        rows, columns = (torch.from_numpy(own[written]) for own in found)
        charged = self.prices.step()
        if len(rows):
            used = torch.zeros_like(charged).index_put_((rows, columns), torch.tensor(1.0), True)
            self.prices.note(torch.arange(len(used)), used, len(rows))
        return (charged[rows, columns] + charged[-1, columns]).numpy()
