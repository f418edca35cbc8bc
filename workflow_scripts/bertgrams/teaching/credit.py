"""From the reward of each of the encoder's pieces to an advantage for each of a model's tokens."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.signal import lfilter

from bertgrams.scoring.guarded import JUNK, Guarded
from bertgrams.scoring.prices import SamplePrices
from bertgrams.scoring.scorer import Scorer
from bertgrams.text.chat import END_OF_THOUGHT, THOUGHT, answer_start
from bertgrams.text.offsets import decoded, shared_out
from bertgrams.text.ragged import Ragged

FADING = 0.4  # a token shares in the rewards of those after it, by this much less at each
BASELINE_PRIOR = 8  # tokens at the overall mean that each position's baseline starts from


def written(tokenizer: Any, ids: Sequence[int]) -> tuple[str, np.ndarray]:
    """The text, and [T, 2] each token's characters. Special tokens have none, but for the tags of
    reasoning."""
    special = (n for n, token in tokenizer.added_tokens_decoder.items() if token.special)
    hidden = {n for n in special if tokenizer.decode([n]) not in (THOUGHT, END_OF_THOUGHT)}

    # Some decoders drop a text's first space, which a completion needs after its prompt.
    before = tokenizer("a", add_special_tokens=False).input_ids
    skipped = len(tokenizer.decode(before))

    def decode(some: Sequence[int]) -> str:
        shown = before + [n for n in some if n not in hidden]
        return tokenizer.decode(shown, clean_up_tokenization_spaces=False)[skipped:]

    return decoded(ids, decode)


def token_rewards(
    scorer: Scorer,
    prices: SamplePrices | None,
    completions: Sequence[tuple[str, np.ndarray]],
    leads: Sequence[str],
) -> tuple[list[np.ndarray], np.ndarray]:
    """A reward for each token of each `written` completion, about 0 on average; and [S] `guarded`.
    A completion is scored after its lead, if that is not empty and it has no reasoning."""
    starts = [answer_start(text) for text, _ in completions]
    leads = [
        lead if text.strip() and not start else ""
        for lead, (text, _), start in zip(leads, completions, starts, strict=True)
    ]
    texts = [
        lead + text[start:]
        for lead, (text, _), start in zip(leads, completions, starts, strict=True)
    ]
    measured, given = scorer.measure(texts), np.array([*map(len, leads)])
    guarded, samples = Guarded.of(scorer.measurer, texts, measured, given), measured.by_text
    values, own = guarded.tokens.copy(), measured.spans[:, 1] > given[samples.sentence]
    if prices:
        values[own] -= prices.cost(measured.pieces, own)
    # Centred first, so that a token which covers no piece, such as a space, gains nothing by that.
    values, found = values - (values[own].mean() if own.any() else 0), []
    for n, ((text, spans), start) in enumerate(zip(completions, starts, strict=True)):
        pieces = np.flatnonzero(own & (samples.sentence == n))
        if not len(pieces):
            found.append(np.full(len(spans), -2 * JUNK))
            continue
        places = measured.spans[pieces] + start - len(leads[n])
        rewards, answer = shared_out(places, values[pieces], spans), spans[:, 1] > start
        # Padding is the fault of the blank tokens, and an early end that of the last.
        owing = answer & np.array([not text[a:b].strip() for a, b in spans])
        owing[-1] = True
        rewards[owing] += np.maximum(guarded.rest[n] / owing.sum(), -2 * JUNK)
        rewards[~answer] = rewards[answer].mean()  # reasoning is as good as the answer it led to
        found.append(rewards)
    return found, guarded.texts


def advantages(rewards: Sequence[np.ndarray]) -> np.ndarray:
    """[S, T] standardised over the batch, and 0 after each completion's end."""
    tokens = Ragged.groups(np.array([*map(len, rewards)]))
    grid = tokens.padded(np.concatenate(rewards))
    if not np.ptp(np.concatenate(rewards)):  # as when none has an answer: nothing to prefer
        return 0 * grid
    returns = lfilter([1], [1, -FADING], grid[:, ::-1])[:, ::-1][tokens.sentence, tokens.position]
    returns -= returns.mean()
    baseline = np.bincount(tokens.position, returns) / (
        np.bincount(tokens.position) + BASELINE_PRIOR
    )
    returns -= baseline[tokens.position]
    return tokens.padded(returns / (returns.std() + 1e-6))
