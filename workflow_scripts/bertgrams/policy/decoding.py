"""Writing sentences with a policy: sampling in its variants, greedy decoding and beam search."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bertgrams.errors import BertgramsError
from bertgrams.hardware import draw
from bertgrams.policy.gru import Policy, Stepper
from bertgrams.text.ragged import Ragged

ROWS_PER_BATCH = {"cpu": 256, "cuda": 4096}


@dataclass(frozen=True)
class Decoding:
    """The default is pure sampling. With `beam`, the best sentence is searched for; 1 is greedy."""

    temperature: float = 1.0
    top_n: int | None = None
    top_p: float | None = None
    block_ngrams: int | None = None  # no n-gram of this size occurs twice
    rare_weight: float = 0.0  # times a word's rarity, from 0 to 1, added to its log-probability
    beam: int | None = None

    def __post_init__(self) -> None:
        for name in ("temperature", "top_n", "top_p", "block_ngrams", "beam"):
            if (value := getattr(self, name)) is not None and not 0 < value < np.inf:
                raise BertgramsError(f"{name} must be above 0, not {value}")
        if (self.top_p or 0) > 1 or not np.isfinite(self.rare_weight):
            raise BertgramsError("top_p must be at most 1, and rare_weight a number")


def _repeats(written: Tensor, n: int, size: int) -> Tensor:
    """[B, V] the words that would complete an n-gram which `written` already has."""
    banned = torch.zeros(len(written), size + 1, dtype=torch.int32, device=written.device)
    if written.shape[1] >= n:
        grams = written.unfold(1, n, 1)  # [B, t - n + 1, n]
        same = (grams[:, :, :-1] == written[:, None, written.shape[1] - n + 1 :]).all(2)
        banned.scatter_add_(1, grams[:, :, -1], same.int())
    return banned[:, :size] > 0


def adjust(scores: Tensor, written: Tensor, counts: Tensor, how: Decoding) -> Tensor:
    """[B, V] log-probabilities to unnormalised scores, with excluded words at minus infinity."""
    if how.rare_weight:
        frequency = counts.float().log()
        scores += how.rare_weight * (1 - frequency / frequency.max().clamp(min=1))
    if how.block_ngrams:
        banned = _repeats(written, how.block_ngrams, scores.shape[1])
        scores.masked_fill_(banned & ~banned.all(1, keepdim=True), -torch.inf)
    scores /= how.temperature
    if how.top_n:
        lowest = scores.topk(min(how.top_n, scores.shape[1])).values[:, -1:]
        scores.masked_fill_(scores < lowest, -torch.inf)
    if how.top_p:
        ranked = scores.sort(descending=True).values
        needed = (ranked.softmax(1).cumsum(1) < how.top_p).sum(1, keepdim=True)
        scores.masked_fill_(
            scores < ranked.gather(1, needed.clamp(max=len(counts) - 1)), -torch.inf
        )
    return scores


def _write(
    stepper: Stepper,
    lengths: np.ndarray,
    prompt: Sequence[int],
    how: Decoding,
    generator: torch.Generator,
) -> Tensor:
    """[B, T] words for lengths in falling order. Each sentence has `beam` consecutive rows."""
    policy, beam = stepper.policy, how.beam or 1
    lengths = np.repeat(lengths, beam)
    length = torch.from_numpy(lengths).to(policy.device)
    state, word = stepper.start(len(lengths))
    written = word.new_zeros(len(lengths), int(lengths[0]))
    totals = torch.where(torch.arange(len(lengths)) % beam == 0, 0, -torch.inf).to(policy.device)
    for t in range(int(lengths[0])):
        rows = int((lengths > t).sum())
        state = stepper.advance(state[:rows], word[:rows], length[:rows] - t)
        if t < len(prompt):
            word = torch.full_like(word, prompt[t])
        elif how == Decoding():
            word = stepper.sample(state, generator)
        else:
            scores = adjust(stepper.log_probs(state), written[:rows, :t], policy.counts, how)
            if how.beam:
                best = (totals[:rows, None] + scores).view(rows // beam, -1).topk(beam)
                first = torch.arange(0, rows, beam, device=policy.device)[:, None]
                parent = (first + best.indices // policy.size).flatten()
                totals, word = best.values.flatten(), best.indices.flatten() % policy.size
                state, written[:rows] = state[parent], written[parent]
            else:
                word = draw(scores.softmax(1), generator)
        written[:rows, t] = word[:rows]
    return written[::beam]


@torch.no_grad()
def decode(
    policy: Policy,
    lengths: np.ndarray,
    rng: np.random.Generator,
    how: Decoding = Decoding(),
    prompt: Sequence[int] = (),
) -> Ragged:
    """One sentence of each length. Each begins with the pieces of `prompt`, which count."""
    generator = torch.Generator(policy.device).manual_seed(int(rng.integers(2**63)))
    stepper, start = Stepper(policy), policy.words_of(np.array(prompt, int)).tolist()
    words = torch.zeros(len(lengths), int(lengths.max()), dtype=torch.long, device=policy.device)
    order = np.argsort(-lengths, kind="stable")
    step = max(1, ROWS_PER_BATCH.get(policy.device.type, 256) // (how.beam or 1))
    for rows in np.split(order, range(step, len(order), step)):
        written = _write(stepper, lengths[rows], start, how, generator)
        words[torch.from_numpy(rows), : written.shape[1]] = written
    words[:, : len(prompt)] = 0  # the prompt may hold pieces that are not the policy's words
    sentences = policy.sentences(words, lengths)
    sentences.ids[sentences.position < len(prompt)] = np.tile(np.array(prompt, int), len(lengths))
    return sentences


def sample(
    policy: Policy, count: int, rng: np.random.Generator, temperature: float = 1.0
) -> Ragged:
    """Draws from the policy, lengths included (equation 9)."""
    return decode(policy, policy.draw_lengths(count, rng), rng, Decoding(temperature))
