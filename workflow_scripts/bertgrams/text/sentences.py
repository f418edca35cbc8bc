"""Splitting any text into normalised sentences that remember where they came from."""

import io
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import sentencex

from bertgrams.errors import BertgramsError
from bertgrams.text.layout import find_layout, paragraphs
from bertgrams.text.normalise import NORMALISATION_VERSION, Normalised, normalise

MAX_TEXT_CHARACTERS = 10_000_000
WINDOW, MARGIN = 4000, 200  # characters
_QUOTE = re.compile(r""""|(?<!\w)'|'(?!\w)""")
_INNER_STOP = re.compile(r"""[^\w\s,'"-](?=.*\w)""")  # `;` is the Greek question mark
_SURROGATE = re.compile("[\ud800-\udfff]")


class Sentence(NamedTuple):
    text: str
    paragraph: Normalised
    start: int  # of the sentence in the normalised paragraph
    paragraph_start: int  # in the text as given

    def original_spans(self, spans: np.ndarray) -> np.ndarray:
        return self.paragraph.original_spans(spans + self.start) + self.paragraph_start


def _boundaries(text: str, language: str) -> Iterator[tuple[int, str]]:
    """The start and the text of each sentence after the first. The splitter's time is quadratic
    in some scripts, so it is given a window at a time, which begins at a sentence if it can."""
    offset = 0
    while True:
        whole = offset + WINDOW >= len(text)
        found = sentencex.get_sentence_boundaries(language, text[offset : offset + WINDOW])[1:]
        # A boundary near the window's end depends on what follows.
        sure = [own for own in found if whole or 0 < own["start_index"] < WINDOW - MARGIN]
        yield from ((offset + own["start_index"], own["text"]) for own in sure)
        if whole:
            return
        offset += sure[-1]["start_index"] if sure else WINDOW - 2 * MARGIN


def _sentence_starts(text: str, language: str) -> Iterator[int]:
    """Where each sentence after the first begins.

    The splitter keeps a quotation of several sentences whole, so the same speech would split
    differently on one line and on several. It is shown the text with its quotes blanked out.
    """
    masked = _QUOTE.sub(" ", text)
    for start, found in _boundaries(masked, language):
        word = start + len(found) - len(found.lstrip())
        stop = word
        while stop > 0 and masked[stop - 1] == " ":
            stop -= 1
        gap = text[stop:word]  # closing quotes, a space, opening quotes
        if word == len(text) or not any(map(str.isalnum, found)):
            continue
        if gap.strip() and not gap.startswith(" ") and text[word].islower():
            continue  # "No!" he cried.
        if " " in gap:
            yield stop + gap.rindex(" ") + 1
        elif not text[stop - 1].isascii():  # scripts that put no space between sentences
            yield word


def without_surrogates(text: str) -> str:
    """Half of an emoji, as from text that was cut in UTF-16, cannot be stored or tokenised."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def split_sentences(
    text: str, language: str = "en", normalisation: int = NORMALISATION_VERSION
) -> list[Sentence]:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise BertgramsError(f"a text has {len(text):,} characters; the limit is 10,000,000")
    text = without_surrogates(text)
    several_lines = "\n" in text or "\r" in text
    sentences, offset = [], 0
    for raw in paragraphs(*find_layout(io.StringIO(text, newline=""))) if several_lines else [text]:
        paragraph = normalise(raw.rstrip(), normalisation)
        starts = [0]
        if _INNER_STOP.search(paragraph.text[:1000]) or len(paragraph.text) > 1000:
            starts += _sentence_starts(paragraph.text, language)
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            if sentence := paragraph.text[start:end].rstrip():
                sentences.append(Sentence(sentence, paragraph, start, offset))
        offset += len(raw)
    return sentences
