"""Normalisation, sentence splitting and detokenising."""

import re
import textwrap
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import sentences
from tokenizers import BertWordPieceTokenizer, Tokenizer

from bertgrams.evaluation.diversity import is_direct_speech
from bertgrams.text.normalise import normalise
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.sentences import split_sentences

PLAIN = '"I don\'t know Zoë."'


@pytest.mark.parametrize(
    "spelling",
    [
        "\u201cI don\u2019t know Zoë.\u201d",
        "`` I do n't know Zoë . ''",
        '" I don \'t know Zoë . "',
        unicodedata.normalize("NFD", PLAIN),
        PLAIN.replace(" ", "\xa0"),
        f"\x1b[32m{PLAIN}\x1b[0m",
        f"\ufeff  {PLAIN}\t",
    ],
)
def test_spellings_normalise_alike(spelling):
    assert normalise(spelling).text == PLAIN


@given(st.text(alphabet="ab n't`\"-.,@\xa0\u0308\u200b…“()\n"))
def test_every_character_points_into_the_original_in_order(text):
    result = normalise(text)
    spans = result.original_spans(np.arange(len(result.text))[:, None] + np.arange(2))
    assert ((spans[:, 0] >= 0) & (spans[:, 0] < spans[:, 1]) & (spans[:, 1] <= len(text))).all()
    assert (np.diff(spans[:, 0]) >= 0).all()
    assert all(c in text[a:b] for c, (a, b) in zip(result.text, spans, strict=True) if c in "abnt")


def test_three_layouts_give_the_same_sentences():
    expected = sentences(120)
    paragraphs = [" ".join(expected[n : n + 6]) for n in range(0, 120, 6)]
    wrapped = "\n\n".join(textwrap.fill(paragraph, 70) for paragraph in paragraphs)
    for text in (
        "\n".join(expected),
        "\n".join(paragraphs),
        wrapped,
        wrapped.replace("\n", "\r\n"),
    ):
        assert [sentence.text for sentence in split_sentences(text)] == expected


def test_speech_tags_and_abbreviations_do_not_end_a_sentence():
    found = split_sentences('"No!" he cried. Mr. Grey left. "Stay. It rains."')
    assert [s.text for s in found] == ['"No!" he cried.', "Mr. Grey left.", '"Stay.', 'It rains."']


def test_pieces_decode_to_the_sentence_they_came_from(scorer):
    texts = sentences(200)
    assert scorer.tokenizer.decode(scorer.tokenizer.encode(texts)) == texts


@pytest.mark.parametrize(
    ("text", "is_speech"),
    [
        ("'No,' said he.", True),
        ("'Isn't it?' she asked, 'or is it?'", True),
        ("'I know nothing of it.", True),
        ("Go home!'", True),
        ("\"He said 'no,' I think.\"", True),
        ("The boys' hats weren't there at six o'clock.", False),
        ("'Tis a pity he's goin' home.", False),
    ],
)
def test_single_quotes_decode_as_they_were_written(text, is_speech):
    words = {"[UNK]", "a", *re.findall(r"\w+|\S", text.lower())}
    backend = BertWordPieceTokenizer({w: n for n, w in enumerate([*words, "[CLS]", "[SEP]"])})
    tokenizer = PieceTokenizer(Tokenizer.from_str(backend.to_str()))
    assert tokenizer.decode(tokenizer.encode([text])) == [text]
    assert is_direct_speech([text]).tolist() == [is_speech]
