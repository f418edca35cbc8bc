"""The trainers' reward, by token and by text. Real text is near its ceiling, and empty, clipped,
repeated, copied or padded text cannot win it.

Costs are in nats a token, and real text has about 0.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bertgrams.index.bleu import BleuTable
from bertgrams.index.ranks import Ranks
from bertgrams.scoring.measuring import Measurer
from bertgrams.scoring.results import Measured, TokenMeasures
from bertgrams.text.ngrams import repeated
from bertgrams.text.ragged import Ragged

FORM_WEIGHT, VOICE_WEIGHT = 0.7, 2.0
MAX_SURPRISE = 8.0  # so that one rare name does not ruin a text
VOICE_LIMITS = -1.25, 3.0  # of a token's deviate; the corpus's pet words earn no more than this
# The least that a sentence can cost in form and in voice: about what the best third of real ones
# do. One that the corpus has is held to what its worst third do.
BEST, BEST_COPY = np.array([-0.12, -0.35]), np.array([0.1, 0.25])
COPIED_SHARE, COPIED_LENGTH = 0.7, 8  # of a sentence's 4-grams, and its least number of pieces
JUNK, MISSING = 5.0, 2.0
LONGEST_WORD = 12  # characters
WORD_SHARE = 0.75  # of a usual sentence's pieces, which a text should have in sound words
_SPACING = re.compile(r"\s{1,2}")


def _repetition(texts: Ragged, words: np.ndarray, ngrams: BleuTable | None) -> np.ndarray:
    """[N] stutters, and runs that the text has used more often than any sentence of the corpus."""
    same = (texts.ids == np.roll(texts.ids, 1)) & (texts.position > 0)
    stutter, again = same & (words | (np.roll(same, 1) & np.roll(same, 2))), repeated(texts, 5)
    usual = ngrams.matches(texts) if ngrams else np.zeros((4, len(same)), bool)
    return (stutter & ~usual[1]) | (again & ~usual[3])


def _copied(pieces: Ragged, ngrams: BleuTable | None) -> np.ndarray:
    if not ngrams:
        return np.zeros(len(pieces), bool)
    known = pieces.sums(ngrams.counts(pieces)[3] > 0)
    return (pieces.lengths >= COPIED_LENGTH) & (known >= COPIED_SHARE * (pieces.lengths - 3))


def piece_rewards(measurer: Measurer, pieces: Ragged, tokens: TokenMeasures) -> np.ndarray:
    """[N] for sentences. With an index of format 1 it rests on fluency alone."""
    costs = [FORM_WEIGHT * (np.minimum(tokens.surprise, MAX_SURPRISE) - 1)]
    if measurer.likeness:
        deviates = Ranks(measurer.likeness.arrays).of_tokens(tokens.unlikeness)
        costs.append(VOICE_WEIGHT * deviates.clip(*VOICE_LIMITS))
    least = np.where(_copied(pieces, measurer.index.ngrams), BEST_COPY[:, None], BEST[:, None])
    raised = [
        cost + (limit - pieces.means(cost)).clip(0)[pieces.sentence]
        for cost, limit in zip(costs, least, strict=False)
    ]
    return BEST[: len(costs)].sum() - np.sum(raised, axis=0)


def _unscored(texts: Sequence[str], measured: Measured, given: np.ndarray) -> np.ndarray:
    """[S] characters that escape scoring: padding, invisible marks, and long unknown runs."""
    counts, samples = [], measured.by_text
    for text, lead, start, length in zip(
        texts, given, samples.starts, samples.lengths, strict=True
    ):
        edges = [
            lead,
            *measured.spans[start : start + length].clip(lead).ravel().tolist(),
            len(text),
        ]
        gaps = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True) if b > a)
        counts.append(sum(len(_SPACING.sub("", gap, count=1)) for gap in gaps))
    # One unknown piece can stand for any amount of junk.
    hidden = (np.diff(measured.spans)[:, 0] - LONGEST_WORD).clip(0) * (measured.tokens.bertgram < 0)
    return np.array(counts) + samples.sums(hidden)


@dataclass
class Guarded:
    measured: Measured
    tokens: np.ndarray  # [N] each piece's reward; a text's mean is at most 0
    rest: np.ndarray  # [S] at most 0, and owed to no piece: for padding, and for being too short
    filler: np.ndarray  # [N] marks that follow a mark, which may cost but not dilute

    @classmethod
    def of(
        cls,
        measurer: Measurer,
        texts: Sequence[str],
        measured: Measured,
        given: np.ndarray | None = None,
    ) -> Guarded:
        """The first `given` characters of each text are a prompt's, and do not count as written."""
        samples, given = measured.by_text, np.zeros(len(texts), int) if given is None else given
        own = measured.spans[:, 1] > given[samples.sentence]
        places = zip(samples.sentence.tolist(), measured.spans.tolist(), strict=True)
        words = np.array([any(map(str.isalnum, texts[n][a:b])) for n, (a, b) in places], bool)
        rewards = piece_rewards(measurer, measured.pieces, measured.tokens)
        repeats = _repetition(samples, words, measurer.index.ngrams)
        rewards = np.where(repeats, np.minimum(rewards, -JUNK), rewards)
        # A text should be a usual sentence long, and its sentences half of that on average. Marks
        # and junk do not count towards that, so filler cannot make up for it.
        usual = WORD_SHARE * measurer.fluency.median_length
        wanted = usual * np.maximum(1, measured.sentences.sums(measured.pieces.sums(own) > 0) / 2)
        missing = (1 - samples.sums(own & words & (rewards > -JUNK)) / wanted).clip(0)
        rest = MISSING * missing * samples.sums(own) + JUNK * _unscored(texts, measured, given) / 4
        return cls(measured, rewards, -rest, ~words & ~np.roll(words, 1) & (samples.position > 0))

    @property
    def texts(self) -> np.ndarray:
        """[S] from 0 to 1. Unlike typicality, it is not flat for a model that has all to learn."""
        samples = self.measured.by_text
        solid = samples.sums(self.tokens * ~self.filler) / samples.sums(~self.filler).clip(1)
        means = np.minimum(samples.means(self.tokens), solid) + self.rest / samples.lengths.clip(1)
        return np.exp(np.minimum(means, 0)) * (samples.lengths > 0)
