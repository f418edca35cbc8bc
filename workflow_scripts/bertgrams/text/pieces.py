"""The encoder's tokenizer, under one set of rules, and the way back to readable text."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Encoding, Tokenizer

from bertgrams.hub import load_tokenizer
from bertgrams.text.normalise import normalise
from bertgrams.text.ragged import Ragged

_TIGHT = re.compile(
    r"(?<=\d)[.,] (?=\d)|[$£€] (?=\d)|"
    r"(?<=\w) ?- ?(?=\w)|(?<=\w) ?' ?(?=(?:s|t|d|m|ll|re|ve|er|am)\b)|"
    r"(?<=\b[odOD]) ' (?=\w)|' (?=(?:em|tis|twas)\b)|(?<=\ws|in) '(?= |$)"  # O'Hara, 'tis, boys'
)
_SENTENCE_START = re.compile(r"""(?:^[\W_]*|[.!?] ["']*|\."\s"?)\w""")
_CAPITALISED = re.compile(r"\b(?:i|mrs?|dr)\b")


class PieceTokenizer:
    """Normalised sentences to word pieces, with no special tokens, padding or truncation."""

    def __init__(self, backend: Tokenizer) -> None:
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True  # "[SEP]" in a user's text is text
        self.backend = backend
        self.size = backend.get_vocab_size()
        framed = backend.encode("a")
        first = framed.special_tokens_mask.index(0)
        last = len(framed.ids) - framed.special_tokens_mask[::-1].index(0)
        self.prefix, self.suffix = framed.ids[:first], framed.ids[last:]
        self.uncased = backend.encode("A").ids == framed.ids
        # Byte-level BPE spells a word differently after a space. Always giving it one makes a
        # sentence's first word the same piece as anywhere else.
        self.lead = " " if '"ByteLevel"' in str(backend.pre_tokenizer.__getstate__()) else ""
        unknown = getattr(backend.model, "unk_token", None) or "<unk>"
        self.unknown = backend.token_to_id(unknown)

    @classmethod
    def from_model(cls, folder: Path) -> PieceTokenizer:
        if (folder / "tokenizer.json").is_file():
            return cls.load(folder / "tokenizer.json")
        return cls(load_tokenizer(folder).backend_tokenizer)

    @classmethod
    def load(cls, path: Path) -> PieceTokenizer:
        return cls(Tokenizer.from_file(str(path)))

    def save(self, path: Path) -> None:
        self.backend.save(str(path), pretty=False)

    def blind_spots(self) -> list[str]:
        """What the encoder cannot see in a text."""
        alike = {"case": ("A", "a"), "accents": ("é", "e"), "rare characters": ("🦔", "🦑")}
        return [name for name, pair in alike.items() if len(self.encode(pair).distinct()[0]) == 1]

    def general_frequencies(self) -> np.ndarray:
        """[V] each piece's share of text in general, by Zipf's law: a vocabulary lists its pieces
        from the commonest down, though it may begin with placeholders and an alphabet."""
        pieces = [self.backend.id_to_token(n) or "[]" for n in range(self.size)]
        placeholder = np.array([bool(re.fullmatch(r"\[.*\]|<.+>", piece)) for piece in pieces])
        letter = np.array([len(piece.removeprefix("##")) == 1 for piece in pieces])
        ranks = np.where(letter, np.cumsum(~placeholder), np.cumsum(~placeholder & ~letter))
        weights = 1 / (np.where(placeholder, self.size, ranks) + 10)
        return (weights / weights.sum()).astype(np.float32)

    def encodings(self, sentences: Sequence[str]) -> list[Encoding]:
        """With character offsets, which count the `lead` before each sentence."""
        led = [self.lead + sentence for sentence in sentences]
        if len(led) == 1:  # waking the tokenizer's thread pool costs more than one sentence
            return [self.backend.encode(led[0], add_special_tokens=False)]
        return self.backend.encode_batch(led, add_special_tokens=False)

    def encode(self, sentences: Sequence[str]) -> Ragged:
        led = [self.lead + sentence for sentence in sentences]
        found = self.backend.encode_batch_fast(led, add_special_tokens=False)
        return Ragged.of([encoding.ids for encoding in found])

    def decode(self, pieces: Ragged) -> list[str]:
        """Readable text. Judged text all goes through here: spacing and case move perplexity."""
        texts = self.backend.decode_batch(pieces.tolist(), skip_special_tokens=False)
        return [self._tidy(text) for text in texts]

    def _tidy(self, text: str) -> str:
        if not self.lead:
            text = _TIGHT.sub(lambda match: match[0].replace(" ", ""), text.removeprefix("##"))
            text = _attach_quotes(_attach_quotes(text, "'"), '"')
        text = normalise(text).text
        if self.uncased:
            text = _SENTENCE_START.sub(lambda match: match[0].upper(), text)
            text = _CAPITALISED.sub(lambda match: match[0].capitalize(), text)
        return text


def _attach_quotes(text: str, quote: str) -> str:
    """Join each free-standing quote to the word that it opens or closes."""
    parts = [part.strip() for part in re.split(rf"(?<!\w){quote}(?!\w)", text)]
    # A sentence from the end of a long speech has a closing quote with no opening one.
    inside = len(parts) % 2 == 0 and bool(parts[0]) and (not parts[-1] or parts[0][-1] in "!?.,")
    joined = parts[0]
    for part in parts[1:]:
        joined += f"{quote} {part}" if inside else f" {quote}{part}"
        inside = not inside
    return joined.strip()
