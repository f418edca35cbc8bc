"""The words and short phrases that an editor should look at, at a set rate of false alarms."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bertgrams.errors import BertgramsError
from bertgrams.scoring.explanation import Evidence, find_evidence
from bertgrams.scoring.new_words import NewWords
from bertgrams.scoring.results import TextScore, TokenScore
from bertgrams.scoring.vocabulary import Vocabulary, folded
from bertgrams.text.words import WORD

if TYPE_CHECKING:
    from bertgrams.scoring.scorer import Scorer

FORM, VOICE = "badly formed", "unlike the corpus"
LONGEST_PHRASE = 4
MAX_ALARMS = 10
_ONE_BREAK = re.compile(r"[^\S\n]*\n?[^\S\n]*")
# In untouched novels under one word in 100 is above this, and e times as many a step below.
THRESHOLD, STEP = -0.2, 0.9
NEIGHBOUR = 1.5  # a word this far below the threshold joins a finding beside it


class Finding(NamedTuple):
    text: str  # as given, from `start` to `end`
    start: int
    end: int
    kind: str  # "badly formed" or "unlike the corpus"
    severity: float  # higher is worse
    new: bool  # the corpus lacks the word at fault
    suggestion: str | None  # the corpus's nearest word to a misspelling
    evidence: Evidence | None  # how the corpus uses that word, or else the word at fault


@dataclass
class _Word:
    text: str
    start: int
    end: int
    tokens: list[TokenScore]
    severity: float = -math.inf
    kind: str = FORM
    new: bool = False
    suggestion: str | None = None


def _words(result: TextScore) -> Iterator[_Word]:
    """Each with its tokens."""
    starts, ends = (
        np.array([getattr(t, edge) for t in result.tokens]) for edge in ("start", "end")
    )
    for found in WORD.finditer(result.text):
        own = result.tokens[
            ends.searchsorted(found.start(), "right") : starts.searchsorted(found.end())
        ]
        if own:
            yield _Word(found[0], found.start(), found.end(), own)


def _nats(shares: Sequence[float | None]) -> np.ndarray:
    """About 1 for a real token, and for a score that the index lacks."""
    return -np.log(np.maximum([math.exp(-1) if own is None else own for own in shares], 1e-6))


def _phrases(words: list[_Word], touching: list[bool], threshold: float) -> Iterator[list[_Word]]:
    """Each word above the threshold, with its doubtful neighbours. A new word stands alone."""
    free = {n for n, word in enumerate(words) if word.severity > threshold - NEIGHBOUR}
    for n in sorted(free, key=lambda n: -words[n].severity):
        if n in free and words[n].severity > threshold:
            first = last = n
            while not words[n].new and last - first + 1 < LONGEST_PHRASE:
                if last + 1 in free and touching[last] and not words[last + 1].new:
                    last += 1
                elif first - 1 in free and touching[first - 1] and not words[first - 1].new:
                    first -= 1
                else:
                    break
            free -= set(range(first, last + 1))
            yield words[first : last + 1]


class Finder:
    """A word's severity is about the log-odds that it is a fault. The weights were fitted on faults
    planted in three novels, apart for known words, new ones and possible misspellings."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer, self.vocabulary = scorer, Vocabulary(scorer.index)
        self.nearest = cache(self.vocabulary.nearest)

    @cached_property
    def new_words(self) -> NewWords:
        seen = self.scorer.index.centroids.sizes > 0
        return NewWords(self.scorer.encoder, self.vocabulary.counts, seen)

    def _was_counted(self, word: _Word) -> bool:
        """A large index does not keep every sentence, but has counted every run of pieces."""
        index = self.scorer.index
        whole = len(self.vocabulary.sentences) >= index.manifest["corpus"]["kept"]["train"]
        if whole or not index.ngrams or any(token.unseen for token in word.tokens):
            return False
        pieces = self.scorer.tokenizer.encode([word.text])
        return bool(len(pieces.ids) and index.ngrams.counts(pieces)[: len(pieces.ids), -1].all())

    def _judge(self, word: _Word) -> None:
        form, voice = (
            _nats([getattr(t, name) for t in word.tokens]) for name in ("fluency", "likeness")
        )
        plain, known = folded(word.text), self.vocabulary.counts
        stem = plain.removesuffix("'s")
        split = word.tokens[0].end - word.start < len(stem)
        word.new = (
            not (stem in known or plain in known) if known else any(t.unseen for t in word.tokens)
        )
        word.new = word.new and not self._was_counted(word)
        capital = word.text[0].isupper()
        if not word.new:
            word.severity = 0.9 * form.max() + 0.2 * voice.max() - 5.6 - 1.5 * (split or capital)
            word.kind = FORM if form.max() >= voice.max() else VOICE
            return
        # The encoder has a piece for every common word, so only one that it splits is misspelt.
        odd = split and plain.replace("'", "").isalpha() and not self.new_words.is_regular(plain)
        near = self.nearest(plain) if odd and len(plain) > 3 else None
        slip = near is not None and near[1] == 1
        if split:
            word.severity = 0.95 * form.mean() + 2.2 * slip + 2.5 * odd - 6.5
        else:
            foreign = self.new_words.foreignness.get(plain, 0)
            word.severity = 0.35 * form.max() + 3.8 * min(foreign, 1.5) - 1.65
        if capital or not plain[0].isalpha():  # a name or a number is no fault for being new
            word.severity = word.severity - 1.5 if slip else -math.inf
        word.kind = FORM if near else VOICE
        word.suggestion = near and (near[0].capitalize() if capital else near[0])

    def _is_doubled(self, first: _Word, second: _Word) -> bool:
        """Unless the corpus has it so, as in "had had"."""
        word, ngrams = second.text, self.scorer.index.ngrams
        if first.text.lower() != word.lower() or not word.isalpha() or first.end == second.start:
            return False
        pieces = self.scorer.tokenizer.encode([f"{word} {word}"])
        return not (ngrams and ngrams.counts(pieces, 2)[1, len(pieces.ids) // 2])

    def _finding(self, text: str, phrase: list[_Word]) -> Finding:
        worst, vocabulary = max(phrase, key=lambda word: word.severity), self.vocabulary
        if len(worst.tokens) == 1 and not worst.new:  # the use that is most like this one
            (use,) = find_evidence(
                self.scorer.index, self.scorer.tokenizer, [worst.tokens[0].bertgram]
            )
        else:
            use = vocabulary.use_of(folded(worst.suggestion or worst.text))
        start, end = phrase[0].start, phrase[-1].end
        return Finding(
            text[start:end],
            start,
            end,
            worst.kind,
            float(worst.severity),
            worst.new,
            worst.suggestion,
            use,
        )

    def find(self, result: TextScore, alarms: float) -> list[Finding]:
        """In the order of the text. `alarms` is how many to expect in 100 words of sound text."""
        if not 0 < alarms <= MAX_ALARMS:
            raise BertgramsError(f"alarms must be above 0 and at most {MAX_ALARMS}, not {alarms}")
        words, threshold = list(_words(result)), THRESHOLD - STEP * math.log(alarms)
        touching = [
            bool(_ONE_BREAK.fullmatch(result.text, a.end, b.start)) for a, b in pairwise(words)
        ]
        for word in words:
            self._judge(word)
        least = 2 if self.scorer.index.ngrams else -math.inf  # an export cannot excuse "had had"
        for (first, second), touch in zip(pairwise(words), touching, strict=True):
            if touch and self._is_doubled(first, second):
                for word in (first, second):
                    word.severity, word.kind = max(word.severity + 3, least), FORM
        found = (self._finding(result.text, own) for own in _phrases(words, touching, threshold))
        return sorted(found, key=lambda finding: finding.start)
