"""One spelling for quotes, dashes, spaces and contractions, at fit and at score alike."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import regex

NORMALISATION_VERSION = 2  # stored in each index, which goes on using the rules that it had
Replacement = str | Callable[[re.Match[str]], str]

_SAME_LENGTH = str.maketrans(
    dict.fromkeys("“”„‟«»", '"')
    | dict.fromkeys("‘’‚‛ʼ", "'")  # noqa: RUF001
    | dict.fromkeys("‐‑", "-")  # noqa: RUF001
    | {"―": "—"}
)
_CLUSTER = regex.compile(r"(?=.?[^\x00-\x7f])\X")
_LIGATURE = re.compile("[\ufb00-\ufb06\u0132\u0133\u017f]")  # and the long s; from version 2

# In order. Each is (a substring that must be present, or ""; the pattern; its replacement).
_RULES: list[tuple[str, re.Pattern[str], Replacement]] = [
    (trigger, re.compile(pattern), replacement)
    for trigger, pattern, replacement in (
        ("\x1b", r"\x1b\[[0-9;]*m", ""),  # a terminal's colours
        ("", r"[\x00-\x08\x0e-\x1b\x7f\xad\u200b\u2060\ufeff]+", ""),
        ("", r"\s{2,}|[^\S ]", " "),
        ("…", "…", "..."),
        (" @", r" @[-,.]@ ", lambda match: match[0][2]),  # WikiText's escapes
        ("``", r"`` ?", '"'),
        ("''", r" ?''(?!')", '"'),
        ("`", "`", "'"),
        ("--", r"-{2,}", "—"),
        ("—", r"(?<=—) | (?=—)", ""),
        # The rest undoes space-tokenisation, as in BooksCorpus, WikiText and DiscoFuse.
        ("'", r"(?i)(?<=\w) (?=(?:n't|'s|'re|'ve|'ll|'d|'m|'t)\b(?!'))", ""),
        (" na", r"(?i)(?<=\bgon|\bwan) (?=na\b)", ""),
        (" ta", r"(?i)(?<=\bgot) (?=ta\b)", ""),
        ("", r" (?=[,;:!?)\]%]|\.(?!\w))|(?<=[(\[]) ", ""),
        ('" ', r'(?<!\S)" [^"]*[^"\s] ?"(?!\w)', lambda match: f'"{match[0][2:-1].strip()}"'),
        ("", r"^ | $", ""),
    )
]
# Most sentences need none of the rules, and one search that says so is several times cheaper.
_MAY_CHANGE = re.compile(
    r"""[^ -_a-~]|--|''|^ | $|[ (\[] |(?<!\S)" | (?:[,;:!?)\]%.@']|(?i:n't|na\b|ta\b))"""
)


@dataclass
class Normalised:
    """Normalised text, and the span of the original that each of its characters came from."""

    text: str
    origin: np.ndarray | None = None  # [characters, 2]; None while no character has moved

    def original_spans(self, spans: np.ndarray) -> np.ndarray:
        """Map [n, 2] character spans in `text` to spans in the text as it was given."""
        if self.origin is None or len(spans) == 0:
            return spans
        first = np.minimum(spans[:, 0], len(self.text) - 1)
        last = np.maximum(spans[:, 1] - 1, first)
        ends = np.where(spans[:, 1] > spans[:, 0], self.origin[last, 1], self.origin[first, 0])
        return np.stack([self.origin[first, 0], ends], axis=1)

    def replace(self, pattern: re.Pattern[str], replacement: Replacement) -> None:
        texts, origins, done = [], [], 0
        for match in pattern.finditer(self.text):
            new = replacement if isinstance(replacement, str) else replacement(match)
            if new == match[0]:
                continue
            if self.origin is None:
                self.origin = np.arange(len(self.text), dtype=np.int32)[:, None] + np.arange(
                    2, dtype=np.int32
                )
            start, end = match.span()
            texts += [self.text[done:start], new]
            origins += [self.origin[done:start], _align(match[0], new, self.origin[start:end])]
            done = end
        if self.origin is not None and texts:
            self.text = "".join(texts) + self.text[done:]
            self.origin = np.concatenate([*origins, self.origin[done:]])


def _align(old: str, new: str, origin: np.ndarray) -> np.ndarray:
    """Origins for `new`: its own characters' if only spaces were deleted, else all of `old`."""
    if not new:
        return origin[:0]
    if new.replace(" ", "") != old.replace(" ", ""):
        solid = origin[[not char.isspace() for char in old]] if old.strip() else origin
        return np.tile([solid[0, 0], solid[-1, 1]], (len(new), 1))
    kept, at = [], 0
    for char in new:
        at = old.index(char, at) + 1
        kept.append(at - 1)
    return origin[kept]


def normalise(text: str, version: int = NORMALISATION_VERSION) -> Normalised:
    result = Normalised(text if text.isascii() else text.translate(_SAME_LENGTH))
    if not _MAY_CHANGE.search(result.text):
        return result
    if not unicodedata.is_normalized("NFC", result.text):
        result.replace(_CLUSTER, lambda match: unicodedata.normalize("NFC", match[0]))
    if version > 1:
        result.replace(_LIGATURE, lambda match: unicodedata.normalize("NFKC", match[0]))
    for trigger, pattern, replacement in _RULES:
        if trigger in result.text:
            result.replace(pattern, replacement)
    return result
