"""Every measure of one generator's samples, each with its interval."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain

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
from bertgrams.scoring.results import Measured
from bertgrams.scoring.scorer import Scorer
from bertgrams.text.ngrams import repeated
from bertgrams.text.normalise import normalise
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged
from bertgrams.text.sentences import split_sentences

RARE_FREQUENCY = 1e-4


def _ratio(sums: np.ndarray) -> np.ndarray:
    return sums[0] / np.maximum(sums[1], 1)


def _told_apart(texts: Sequence[str], measured: Measured, tokenizer: PieceTokenizer) -> Ragged:
    """Each text's pieces, with an id of its own for each thing that the encoder calls unknown."""
    samples, names = measured.by_text, dict[str, int]()
    ids = samples.ids.copy()
    for n in np.flatnonzero(ids == tokenizer.unknown):
        written = texts[samples.sentence[n]][slice(*measured.spans[n])]
        ids[n] = tokenizer.size + names.setdefault(written, len(names))
    return Ragged(ids, samples.lengths)


def measure_samples(
    scorer: Scorer,
    texts: Sequence[str],
    references: Sequence[Sequence[str]] | None,
    judge: Judge | None,
    compared: int,
    by_sentence: bool,
    rng: np.random.Generator,
) -> tuple[dict[str, Estimate], dict[str, np.ndarray]]:
    """Each measure's estimate; and for those that are tested, each sample's value.

    Measures that depend on the number of samples take `compared` of them. `by_sentence` keeps the
    judge from reading across sentences, where those of the real text do not follow each other.
    """
    measured, index, size = scorer.measure(texts), scorer.index, len(texts)
    samples, pieces, sentences = measured.by_text, measured.pieces, measured.sentences
    plain, coverage = [normalise(text).text for text in texts], Coverage(index)
    parts = [
        [s.text for s in split_sentences(text, scorer.language)] if by_sentence else [own]
        for text, own in zip(texts, plain, strict=True)
    ]
    readable, owners = [*chain.from_iterable(parts)], Ragged.groups(np.array([*map(len, parts)]))
    chosen = np.sort(rng.permutation(size)[:compared])
    distinct = _told_apart(texts, measured, scorer.tokenizer)[chosen]

    def mean(values: np.ndarray, weights: np.ndarray | None = None) -> Estimate:
        return bootstrap(
            np.stack([values, np.ones(size) if weights is None else weights]), _ratio, rng
        )

    def of_tokens(flags: np.ndarray) -> Estimate:
        return mean(samples.sums(flags), samples.lengths)

    found: dict[str, Estimate] = {}
    each: dict[str, np.ndarray] = {}
    if judge:
        losses = np.stack([*map(owners.sums, judge.losses(readable))])
        found["gpt2_ppl"] = bootstrap(losses, lambda sums: np.exp(_ratio(sums)), rng)
        each["gpt2_ppl"] = _ratio(losses)

    def variety(measure: Callable[[Ragged], float]) -> Estimate:
        return subsample(compared, lambda rows: measure(distinct[rows]), rng)

    found["rho"] = variety(distinct_samples)
    found |= {f"rho{n}": variety(partial(distinct_ngrams, n=n)) for n in (4, 2)}
    scores, frequencies = scorer.summarise(measured), index.centroids.word_totals(index.counts)
    found["length"] = mean(samples.lengths)
    for name in ("typicality", "fluency", "likeness"):
        if name in scores:  # an index of format 1 has no likeness
            found[name], each[name] = mean(scores[name]), scores[name]
    found |= {
        "reward": mean(scores["reward"]),
        "coverage": subsample(
            compared,
            lambda rows: coverage(measured.tokens.bertgram[samples.tokens_of(chosen[rows])]),
            rng,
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
    found["self_bleu"] = variety(self_bleu)
    if references:
        overlaps = dict(zip(KINDS, rouge(plain, references), strict=True))
        found, each = found | {kind: mean(own) for kind, own in overlaps.items()}, each | overlaps
    found["repetition"] = of_tokens(repeated(samples, 3))
    found["rare_words"] = of_tokens(frequencies[samples.ids] < RARE_FREQUENCY * frequencies.sum())
    if index.ngrams:
        found["copied"] = mean(sentences.sums(index.ngrams.is_copy(pieces)), sentences.lengths)
    found["direct_speech"] = mean(owners.sums(is_direct_speech(readable)), owners.lengths)
    return found, each
