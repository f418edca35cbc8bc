"""Every measure of one generator's samples, each with its interval."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from bertgrams.evaluation.coverage import Coverage
from bertgrams.evaluation.diversity import (
    distinct_ngrams,
    distinct_samples,
    is_direct_speech,
    self_bleu,
)
from bertgrams.evaluation.intervals import Estimate, bootstrap, subsample
from bertgrams.evaluation.perplexity import Judge
from bertgrams.evaluation.rouge import KINDS, rouge
from bertgrams.index.bleu import ORDER, ngram_counts, smoothed_bleu
from bertgrams.scoring.scorer import Scorer
from bertgrams.text.ngrams import repeated
from bertgrams.text.normalise import normalise

RARE_FREQUENCY = 1e-4


def _ratio(sums: np.ndarray) -> np.ndarray:
    return sums[0] / np.maximum(sums[1], 1)


def measure_samples(
    scorer: Scorer,
    texts: Sequence[str],
    references: Sequence[Sequence[str]] | None,
    judge: Judge | None,
    rng: np.random.Generator,
) -> dict[str, Estimate]:
    measured, index, size = scorer.measure(texts), scorer.index, len(texts)
    samples, pieces, sentences = measured.by_text, measured.pieces, measured.sentences
    # As in Table 3, the judge reads every row through one detokeniser: spacing and case move it.
    readable, coverage = scorer.tokenizer.decode(samples), Coverage(index)

    def mean(values: np.ndarray, weights: np.ndarray | None = None) -> Estimate:
        return bootstrap(
            np.stack([values, np.ones(size) if weights is None else weights]), _ratio, rng
        )

    def of_tokens(flags: np.ndarray) -> Estimate:
        return mean(samples.sums(flags), samples.lengths)

    found: dict[str, Estimate] = {}
    if judge:
        found["gpt2_ppl"] = bootstrap(
            np.stack(judge.losses(readable)), lambda sums: np.exp(_ratio(sums)), rng
        )
    for name, measure in (
        ("rho", distinct_samples),
        ("rho4", partial(distinct_ngrams, n=4)),
        ("rho2", partial(distinct_ngrams, n=2)),
    ):
        found[name] = subsample(size, lambda rows, measure=measure: measure(samples[rows]), rng)  # type: ignore[misc]
    scores, frequencies = scorer.summarise(measured), index.centroids.word_totals(index.counts)
    found["length"] = mean(samples.lengths)
    for name in ("typicality", "fluency", "likeness"):
        if name in scores:  # an index of format 1 has no likeness
            found[name] = mean(scores[name])
    found |= {
        "reward": mean(scores["reward"]),
        "coverage": subsample(
            size, lambda rows: coverage(measured.tokens.bertgram[samples.tokens_of(rows)]), rng
        ),
    }
    if index.ngrams:  # an exported index has none
        counts = np.concatenate(
            [index.ngrams.sentence_matches(pieces), ngram_counts(pieces.lengths)]
        )
        by_text = np.stack([sentences.sums(row) for row in counts])
        found["bleu"] = bootstrap(
            by_text, lambda sums: smoothed_bleu(sums[:ORDER], sums[ORDER:].clip(1)), rng
        )
    found["self_bleu"] = subsample(size, lambda rows: self_bleu(samples[rows]), rng)
    if references:
        found |= dict(
            zip(
                KINDS,
                map(mean, rouge([normalise(text).text for text in texts], references)),
                strict=True,
            )
        )
    found["repetition"] = of_tokens(repeated(samples, 3))
    found["rare_words"] = of_tokens(frequencies[samples.ids] < RARE_FREQUENCY * frequencies.sum())
    if index.ngrams:
        found["copied"] = mean(sentences.sums(index.ngrams.is_copy(pieces)), sentences.lengths)
    return found | {"direct_speech": mean(is_direct_speech(readable))}
