"""The length-informed policy p(s | l) of Section 3.3."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from bertgrams.hardware import draw
from bertgrams.policy.recurrence import PackedGRU, gru_step
from bertgrams.text.ragged import Ragged

MAX_REMAINING = 64  # further from the end, the exact distance tells the policy nothing


@dataclass
class Choices:
    """The policy's distributions along given sentences, in the order of their N tokens."""

    log_prob: Tensor  # [N] of each token; 0 for one outside the vocabulary
    common: Tensor  # [N, C + 1] log-probabilities; the last column stands for "a rare piece"
    rare: Tensor  # [R, V - C] log-probabilities, only where the token was rare
    rare_rows: Tensor  # [R]

    def _expectation(self, common: Tensor, rare: Tensor) -> Tensor:
        # Exact over the first choice. The second is sampled, as the sentences were: the factor is
        # 1, and carries the gradient of reaching it. Unbiased for the policy's own samples.
        reach = self.log_prob.new_zeros(len(rare)) + self.common[self.rare_rows, -1]
        second = (reach - reach.detach()).exp() * (self.rare.exp() * rare).sum(1)
        return (self.common.exp() * common).sum(1).index_add(0, self.rare_rows, second)

    def entropy(self) -> Tensor:
        return -self._expectation(self.common, self.rare)

    def divergence(self, other: Choices) -> Tensor:
        """[N] KL(self ‖ other) at each position."""
        return self._expectation(self.common - other.common, self.rare - other.rare)


class Policy(nn.Module):
    """A GRU that is told how many pieces remain, and writes exactly that many.

    Its words are the corpus's pieces, commonest first. The softmax has two levels: the common
    pieces, then the rest through a narrower layer, so that most positions never pay for those.
    """

    pieces: Tensor  # [V] the tokenizer's id for each word
    counts: Tensor  # [V] in the corpus
    length_counts: Tensor  # sentences of each length

    def __init__(
        self,
        pieces: Tensor,
        counts: Tensor,
        length_counts: Tensor,
        hidden: int,
        embedding: int,
        common_pieces: int,
    ) -> None:
        super().__init__()
        self.architecture = {
            "hidden": hidden,
            "embedding": embedding,
            "common_pieces": common_pieces,
        }
        self.size, self.common = len(pieces), min(common_pieces, len(pieces)) - 1
        self.dtype = torch.float32  # of matrix products; weights and states stay in fp32
        for name, buffer in (
            ("pieces", pieces),
            ("counts", counts),
            ("length_counts", length_counts),
        ):
            self.register_buffer(name, buffer)
        self._piece_ids = pieces.cpu().numpy()
        self._word_of = np.full(self._piece_ids.max() + 2, self.size)
        self._word_of[self._piece_ids] = np.arange(self.size)
        self.words = nn.Embedding(self.size + 1, embedding)  # the last: the start, or unknown
        self.remaining = nn.Embedding(MAX_REMAINING + 1, embedding)
        self.cell = nn.GRUCell(embedding, hidden)
        self.head = nn.Linear(hidden, self.common + 1)
        self.narrow = nn.Linear(hidden, hidden // 4)
        self.tail = nn.Linear(hidden // 4, self.size - self.common)
        with torch.no_grad():  # begin as the unigram model, with inputs small enough to be learnt
            self.words.weight.mul_(0.3)
            self.remaining.weight.mul_(0.3)
            rare = counts[self.common :].float()
            head = torch.cat([counts[: self.common], rare.sum()[None]]).log()
            self.head.bias.copy_(head - head.mean())
            self.tail.bias.copy_(rare.log() - rare.log().mean())

    @classmethod
    def for_corpus(cls, corpus: Ragged, seed: int, **architecture: int) -> Policy:
        counts = np.bincount(corpus.ids)
        pieces = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            words, uses, lengths = map(
                torch.from_numpy, (pieces, counts[pieces], np.bincount(corpus.lengths))
            )
            return cls(words, uses, lengths, **architecture)

    @property
    def device(self) -> torch.device:
        return self.pieces.device

    @torch.no_grad()
    def sharpen(self, temperature: float) -> None:
        """Temper both levels of the softmax, in the weights."""
        for weight in (*self.head.parameters(), *self.tail.parameters()):
            weight.div_(temperature)

    def words_of(self, piece_ids: np.ndarray) -> np.ndarray:
        return self._word_of[np.minimum(piece_ids, len(self._word_of) - 1)]

    def sentences(self, words: Tensor, lengths: np.ndarray) -> Ragged:
        """From a [B, T] grid of words to the tokenizer's pieces."""
        inside = np.arange(words.shape[1]) < lengths[:, None]
        return Ragged(self._piece_ids[words.cpu().numpy()[inside]].astype(np.int32), lengths)

    def draw_lengths(self, count: int, rng: np.random.Generator, above: int = 0) -> np.ndarray:
        """From the corpus's p(l), equation 9."""
        weights = self.length_counts.cpu().numpy() * (np.arange(len(self.length_counts)) > above)
        if not weights.any():  # a prompt as long as any sentence: add a whole sentence's worth
            return above + self.draw_lengths(count, rng)
        return rng.choice(len(weights), count, p=weights / weights.sum())

    def _inputs(self, previous: Tensor, remaining: Tensor) -> Tensor:
        return self.words(previous) + self.remaining(remaining.clamp(0, MAX_REMAINING))

    def _affine(self, weight: Tensor, bias: Tensor) -> Callable[[Tensor], Tensor]:
        weight, bias = weight.to(self.dtype), bias.to(self.dtype)
        return lambda x: functional.linear(x.to(self.dtype), weight, bias).float()

    def _layers(self) -> list[Callable[[Tensor], Tensor]]:
        """The input, head, narrow and tail layers, with their weights cast once."""
        pairs = [(layer.weight, layer.bias) for layer in (self.head, self.narrow, self.tail)]
        return [self._affine(*pair) for pair in [(self.cell.weight_ih, self.cell.bias_ih), *pairs]]

    def forward(self, batch: Ragged, keep: Tensor | None = None) -> Choices:
        """Teacher forcing. `keep` is a dropout mask for the states, [N, H]."""
        words = self.words_of(batch.ids)
        previous = np.where(batch.position > 0, np.roll(words, 1), self.size)
        remaining = batch.lengths[batch.sentence] - batch.position
        packed = np.lexsort((-remaining, batch.position))  # by position, longest sentence first
        rare_rows = np.flatnonzero((words >= self.common) & (words < self.size))
        word, before, left, unpack, rows = (
            torch.from_numpy(array).to(self.device)
            for array in (words, previous[packed], remaining[packed], packed.argsort(), rare_rows)
        )
        project, head, narrow, tail = self._layers()
        recurrent = self.cell.weight_hh, self.cell.bias_hh, np.bincount(batch.position).tolist()
        states = PackedGRU.apply(project(self._inputs(before, left)), *recurrent, self.dtype)
        states = states.index_select(0, unpack)  # [N, H]
        states = states if keep is None else states * keep
        common = head(states).log_softmax(1)
        rare = tail(narrow(states.index_select(0, rows))).log_softmax(1)
        first = common.gather(1, word.clamp(max=self.common)[:, None]).squeeze(1)
        second = rare.gather(1, word[rows, None] - self.common).squeeze(1)
        return Choices((first * (word < self.size)).index_add(0, rows, second), common, rare, rows)


class Stepper:
    """A policy's weights as they are now, for running one position at a time."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.weight = policy, policy.cell.weight_hh.to(policy.dtype)
        self.project, self.head, self.narrow, self.tail = policy._layers()

    def start(self, count: int) -> tuple[Tensor, Tensor]:
        """The state and the previous word before the first position."""
        state = torch.zeros(count, self.weight.shape[1], device=self.policy.device)
        return state, torch.full((count,), self.policy.size, device=self.policy.device)

    def advance(self, state: Tensor, previous: Tensor, remaining: Tensor) -> Tensor:
        x = self.project(self.policy._inputs(previous, remaining))
        return gru_step(x, state, self.weight, self.policy.cell.bias_hh)[0]

    def log_probs(self, state: Tensor) -> Tensor:
        """[B, V] the whole distribution."""
        common = self.head(state).log_softmax(1)
        rare = self.tail(self.narrow(state)).log_softmax(1).add_(common[:, -1:])
        return torch.cat([common[:, :-1], rare], dim=1)

    def sample(self, state: Tensor, generator: torch.Generator) -> Tensor:
        """[B] a draw from `log_probs`, without forming it."""
        words = draw(self.head(state).softmax(1), generator)
        rare = (words == self.policy.common).nonzero().squeeze(1)
        rest = self.tail(self.narrow(state[rare])).softmax(1)
        return words.index_add_(0, rare, draw(rest, generator))
