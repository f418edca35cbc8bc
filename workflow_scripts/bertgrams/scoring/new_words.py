"""What the encoder knows of a word that the corpus lacks: whether it is a word, and how foreign."""

from collections import Counter
from collections.abc import Collection

import numpy as np
import torch

from bertgrams.encoder.model import Encoder

SHORTEST = 4  # letters, of a word or a stem
ENDINGS = 10
RIDGE = 0.3
COMMONNESS = 0.45  # a word that is common elsewhere is the more foreign for being absent
MOST_WORDS = 30_000


def _standard(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    return (values - values[among].mean()) / (values[among].std() + 1e-6)


class NewWords:
    def __init__(self, encoder: Encoder, known: Collection[str], seen: np.ndarray) -> None:
        """`known` are the corpus's words, and `seen` is [V] whether it has each piece."""
        tokenizer, self.known = encoder.tokenizer, known
        texts = tokenizer.backend.decode_batch([[n] for n in range(tokenizer.size)])
        self.pieces = {text.strip().lower() for text in texts}
        words = {
            text.removeprefix(tokenizer.lead): n
            for n, text in enumerate(texts)
            if text.startswith(tokenizer.lead)
        }
        whole = [w for w in words if len(w) >= SHORTEST and w.isalpha() and w.islower()][
            :MOST_WORDS
        ]
        ids, self.foreignness = np.array([words[word] for word in whole], int), dict[str, float]()
        if 0 < seen[ids].sum() < len(ids) - 1:
            # Which words the corpus uses, as far as their vectors predict it: `reef`, not `laptop`.
            vectors, used = encoder.model.words[ids].float().cpu(), torch.tensor(seen[ids]).float()
            vectors -= vectors.mean(0)
            moments = vectors.T @ vectors
            moments.diagonal().add_(RIDGE * moments.diagonal().mean())
            fit = (vectors @ torch.linalg.solve(moments, vectors.T @ used)).numpy()
            common = np.log(tokenizer.general_frequencies()[ids])
            foreign = COMMONNESS * _standard(common, ~seen[ids]) - _standard(fit, ~seen[ids])
            self.foreignness = dict(zip(whole, foreign.tolist(), strict=True))  # 0 is usual
        endings = (
            w[-n:] for w in known for n in (1, 2, 3) if len(w) >= n + SHORTEST and w[:-n] in known
        )
        self.endings = [ending for ending, _ in Counter(endings).most_common(ENDINGS)]

    def is_regular(self, word: str) -> bool:
        """A piece in another case, or a word with one of the corpus's usual endings."""
        stems = (word.removesuffix(ending) for ending in self.endings)
        return any(
            len(s) >= SHORTEST and (s in self.pieces or s in self.known) for s in (word, *stems)
        )
