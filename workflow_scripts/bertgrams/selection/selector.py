"""The full judge of `select`: words, meaning and likeness against the pool, less broken form."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from bertgrams.fitting.contrast import contrast
from bertgrams.index.likeness import Likeness
from bertgrams.index.matching import Matches, match, pooled
from bertgrams.progress import Progress
from bertgrams.scoring.measuring import Measurer
from bertgrams.scoring.scorer import Scorer
from bertgrams.selection.excerpts import Excerpt, Excerpts
from bertgrams.selection.first_pass import learn_words, word_scores
from bertgrams.selection.meaning import learn_meaning, meaning_scores
from bertgrams.storage import Arrays, map_arrays, write_arrays
from bertgrams.text.ragged import Ragged, budgeted

WEIGHTS = np.array([0.25, 0.5, 0.25])  # of words, meaning and likeness, in the pool's deviations
NEUTRAL = 1.0  # in those deviations: a sentence here is evidence neither way
BROKEN, BROKEN_COST = 2.0, 0.5  # fluency's deviate beyond which a row pays, and how much for each
MAX_BACKGROUND_SENTENCES, MAX_BACKGROUND_WORDS = 3500, 60_000
WORDS_PER_STEP = 12_000
_LIKENESS = "likeness."  # before the names of its arrays


def excerpts_of(scorer: Scorer, texts: pa.Table) -> Excerpts:
    rules, keys = scorer.index.manifest["normalisation"], texts["key"].to_numpy()
    return Excerpts(
        [Excerpt.of(own, scorer.language, rules) for own in texts["text"].to_pylist()], keys
    )


def _matched(scorer: Scorer, rows: Excerpts) -> Iterator[tuple[Excerpts, Ragged, Matches]]:
    for step in budgeted(rows.sizes, WORDS_PER_STEP):
        part = rows[np.arange(len(rows))[step]]
        pieces = scorer.tokenizer.encode(part.sentences)
        yield part, pieces, match(scorer.encoder, scorer.index.centroids, pieces)


class Selector:
    def __init__(self, scorer: Scorer, arrays: Arrays) -> None:
        self.scorer, self.arrays = scorer, arrays
        self.measurer = Measurer(scorer.index, scorer.encoder)
        own = {k.removeprefix(_LIKENESS): v for k, v in arrays.items() if k.startswith(_LIKENESS)}
        self.measurer.likeness = Likeness(own)

    @classmethod
    def learn(cls, scorer: Scorer, sample: Excerpts) -> Selector:
        """`sample` has rows of the pool, in a random order."""
        own = map_arrays(scorer.index.part("own_side"))
        arrays = learn_words(scorer.index.table("passages")["text"].to_pylist(), sample)
        room = sample.rows.starts < MAX_BACKGROUND_SENTENCES
        background = sample[np.flatnonzero(room & (sample.sizes.cumsum() < MAX_BACKGROUND_WORDS))]
        steps = list(_matched(scorer, background))
        vectors = np.concatenate([pooled(found.vectors, pieces) for _, pieces, found in steps])
        words = scorer.tokenizer.encode(sample.sentences).ids
        counts = np.bincount(words, minlength=scorer.tokenizer.size)
        likeness = contrast(own, {"counts": counts, "vectors": vectors})
        arrays |= {_LIKENESS + name: array for name, array in likeness.items()}
        self = cls(scorer, arrays | learn_meaning(own["vectors"], vectors, background.folds))
        signals = np.concatenate([self._measure(*step)[0] for step in steps])
        self.arrays["signal_scales"] = np.stack([signals.mean(0), signals.std(0) + 1e-6])
        return self

    @classmethod
    def load(cls, scorer: Scorer, path: Path) -> Selector:
        return cls(scorer, map_arrays(path))

    def save(self, path: Path) -> None:
        write_arrays(path, self.arrays)

    def _measure(self, rows: Excerpts, pieces: Ragged, found: Matches) -> tuple[np.ndarray, Arrays]:
        """[S, 3] each sentence's signals; and each row's scores."""
        meaning = meaning_scores(self.arrays, pooled(found.vectors, pieces), rows.folds)
        tokens = self.measurer.of_matches(pieces, found)
        signals = word_scores(self.arrays, rows), meaning, -pieces.means(tokens.unlikeness)
        scores = self.measurer.of_texts(tokens, pieces, rows.rows)
        form = self.measurer.fluency.of_sentences(pieces.means(tokens.surprise), pieces.lengths)
        scores["form"] = rows.rows.sums(form * pieces.lengths) / rows.rows.sums(
            pieces.lengths
        ).clip(1)
        return np.stack(signals, axis=1), scores

    def first_pass(self, rows: Excerpts) -> np.ndarray:
        """[R] a guess at the selection score, from the words alone."""
        centre, spread = self.arrays["signal_scales"][:, 0]
        return rows.combined((word_scores(self.arrays, rows) - centre) / spread - NEUTRAL)

    def judge(self, rows: Excerpts, progress: Progress | None = None) -> Arrays:
        """[R] `selection_score`, `typicality`, `fluency` and `likeness`."""
        names, parts = ("selection_score", "typicality", "fluency", "likeness"), []
        centres, spreads = self.arrays["signal_scales"]
        for step in _matched(self.scorer, rows):
            signals, scores = self._measure(*step)
            evidence = step[0].combined((signals - centres) / spreads @ WEIGHTS - NEUTRAL)
            broken = BROKEN_COST * (scores["form"] - BROKEN).clip(0, 6)
            parts.append(scores | {"selection_score": evidence - broken})
            if progress:
                progress.advance(len(step[0]))
        return {name: np.concatenate([[], *(part[name] for part in parts)]) for name in names}
