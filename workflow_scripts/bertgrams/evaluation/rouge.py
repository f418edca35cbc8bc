"""ROUGE-1, -2 and -L, by `rouge-score`, against given references or against a corpus."""

from collections.abc import Sequence

import numpy as np
from rouge_score.rouge_scorer import RougeScorer
from sklearn.feature_extraction.text import TfidfVectorizer

from bertgrams.text.words import PLAIN_WORD

KINDS = ("rouge1", "rouge2", "rougeL")
CANDIDATES = 5
TEXTS_PER_STEP = 256


class Words:
    """The library's own tokenizer drops every letter outside ASCII."""

    @staticmethod
    def tokenize(text: str) -> list[str]:
        return PLAIN_WORD.findall(text.lower())


def rouge(texts: Sequence[str], references: Sequence[Sequence[str]]) -> np.ndarray:
    """[3, S] each text's best F1 among its own references."""
    scorer = RougeScorer(list(KINDS), tokenizer=Words)
    found = [scorer.score_multi(own, text) for text, own in zip(texts, references, strict=True)]
    return np.array([[scores[kind].fmeasure for scores in found] for kind in KINDS])


class NearestSentences:
    """A text's references in a corpus: the few sentences that share most words and bigrams."""

    def __init__(self, corpus: Sequence[str]) -> None:
        self.corpus = corpus
        self.vectoriser = TfidfVectorizer(
            tokenizer=Words.tokenize,
            token_pattern=None,
            ngram_range=(1, 2),
            use_idf=False,
            dtype=np.float32,
        )
        self.vectors = self.vectoriser.fit_transform(corpus).T.tocsr()

    def __call__(self, texts: Sequence[str]) -> list[list[str]]:
        found, kept = [], min(CANDIDATES, len(self.corpus))
        for start in range(0, len(texts), TEXTS_PER_STEP):
            shared = (
                self.vectoriser.transform(texts[start : start + TEXTS_PER_STEP]) @ self.vectors
            ).toarray()
            found += [
                [self.corpus[n] for n in row[:kept]] for row in np.argpartition(-shared, kept - 1)
            ]
        return found
