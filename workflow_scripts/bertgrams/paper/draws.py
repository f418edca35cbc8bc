"""Measuring independent draws of samples, for the frontier."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from bertgrams.evaluation.coverage import Coverage
from bertgrams.evaluation.diversity import distinct_samples
from bertgrams.evaluation.perplexity import Judge
from bertgrams.paper.table3 import table3_row
from bertgrams.policy.decoding import sample
from bertgrams.policy.gru import Policy
from bertgrams.progress import log
from bertgrams.scoring.scorer import Scorer
from bertgrams.text.ragged import Ragged

Draw = tuple[float | None, Ragged]  # the temperature, and the samples
SAMPLES_KEPT = 8


def policy_draws(
    policy: Policy, temperatures: Sequence[float], draws: int, size: int, rng: np.random.Generator
) -> Iterator[Draw]:
    return ((t, sample(policy, size, rng, t)) for t in temperatures for _ in range(draws))


def data_draws(test: Ragged, draws: int, size: int, rng: np.random.Generator) -> Iterator[Draw]:
    """Disjoint, so there are fewer of them when the split is small."""
    order = rng.permutation(len(test))
    for number in range(min(draws, len(test) // size)):
        yield None, test[order[number * size :][:size]]


def measure_draws(draws: Iterable[Draw], scorer: Scorer, judge: Judge) -> list[dict[str, Any]]:
    coverage, rows = Coverage(scorer.index), []
    for temperature, samples in draws:
        row: dict[str, Any] = table3_row(samples, scorer.tokenizer, judge, scorer.index.bleu)
        row["coverage"] = coverage(scorer.measure_pieces(samples).bertgram)
        row["rho_after_first_word"] = distinct_samples(samples, skip=1)
        log.info(
            "temperature %s: perplexity %.0f, ρ2 %.2f", temperature, row["gpt2_ppl"], row["rho2"]
        )
        examples = scorer.tokenizer.decode(samples[:SAMPLES_KEPT])
        rows.append(row | {"temperature": temperature, "examples": examples})
    return rows
