"""Choosing among a policy's candidates: by typicality, or by what they owe to the prompt."""

from collections.abc import Callable

import numpy as np

from bertgrams.policy.gru import Policy
from bertgrams.policy.likelihood import log_likelihoods
from bertgrams.scoring.scorer import Scorer
from bertgrams.text.ragged import Ragged

# At 1, pure mutual information, a continuation wins by being unlikely alone, even as nonsense.
GENERIC_PENALTY = 0.5


def typicalities(scorer: Scorer, sentences: Ragged, name: str = "typicality") -> np.ndarray:
    each = Ragged.groups(np.ones(len(sentences), np.int64))
    return scorer.measurer.of_texts(scorer.measure_pieces(sentences), sentences, each)[name]


def mutual_information(policy: Policy, prompt_length: int, sentences: Ragged) -> np.ndarray:
    """[S] log p(continuation | prompt) - λ log p(continuation), after Li et al. (2016)."""
    after = sentences.position >= prompt_length
    alone = Ragged(sentences.ids[after], sentences.lengths - prompt_length)
    given = alone.sums(log_likelihoods(policy, sentences)[after])
    return given - GENERIC_PENALTY * alone.sums(log_likelihoods(policy, alone))


def best_of(
    write: Callable[[np.ndarray], Ragged],
    lengths: np.ndarray,
    n: int,
    merit: Callable[[Ragged], np.ndarray],
) -> Ragged:
    """The best of n candidates for each length. Rivals are equally long, so length cannot win."""
    candidates = write(np.repeat(lengths, n))
    return candidates[n * np.arange(len(lengths)) + merit(candidates).reshape(-1, n).argmax(1)]
