"""The texts that users bring."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import sentences

from bertgrams import BertgramsError

GOOD = "The miller opened the red door by the river."
UNSEEN = sentences(4000)[3000:]


def numbers(results):
    return np.array([(r.reward, r.bleu, r.typicality, r.fluency, r.likeness) for r in results])


def test_spellings_score_alike_and_offsets_point_into_the_text_as_given(scorer):
    plain, curly, books = scorer.score(
        [
            '"I don\'t want the boat."',
            "\u201cI don\u2019t\xa0want the boat.\u201d",
            "`` i do n't want the boat . ''",
        ]
    )
    assert plain.reward == curly.reward == books.reward
    assert [books.text[t.start : t.end] for t in books.tokens[-3:]] == ["boat", ".", "''"]


def test_blank_texts_keep_their_place_with_the_lowest_score(scorer):
    results = scorer.score(["", GOOD, " \n ", "\u200b"])
    assert [len(r.tokens) for r in results] == [0, 10, 0, 0]
    assert not numbers(results)[[0, 2, 3]].any()
    assert numbers(scorer.score("")).tolist() == [[0] * 5]
    assert scorer.score([]) == []


def test_nothing_past_the_encoders_limit_is_cut(scorer):
    long = ", and ".join([GOOD[:-1].lower()] * 20)
    clean, junk = scorer.score([long, long + " qzx" * 20])
    assert len(clean.tokens) > 3 * scorer.encoder.window
    assert junk.tokens[-1].end == len(junk.text)
    assert junk.reward < clean.reward


def test_a_paragraph_is_scored_sentence_by_sentence(scorer):
    whole, *parts = scorer.score([" ".join(UNSEEN[:5]), *UNSEEN[:5]])
    expected = [(t.text, pytest.approx(t.reward, abs=1e-4)) for part in parts for t in part.tokens]
    assert [(t.text, t.reward) for t in whole.tokens] == expected


def test_batch_order_and_threads_change_nothing(scorer):
    texts = [*UNSEEN[:40], "door " * 200]
    alone = numbers([scorer.score(text)[0] for text in texts])
    np.testing.assert_allclose(numbers(scorer.score(texts[::-1]))[::-1], alone, atol=1e-4)
    with ThreadPoolExecutor(16) as pool:
        threaded = [results[0] for results in pool.map(scorer.score, texts)]
    np.testing.assert_allclose(numbers(threaded), alone, atol=1e-4)


def test_unseen_and_unknown_words_earn_nothing(scorer):
    tokens = scorer.score("She opened 7 \u2603")[0].tokens
    assert [(t.unseen, t.reward > 0) for t in tokens] == [(False, True)] * 2 + [(True, False)] * 2


def test_repeated_full_stops_and_shuffled_words_are_not_typical(scorer):
    stops, shuffled = scorer.score(
        ["he opened . . . . . . .", "River the opened by door red miller the the."]
    )
    assert max(stops.typicality, shuffled.typicality) < 0.02


def test_gamma_gives_the_median_real_token_one_over_e(scorer):
    rewards = [t.reward for r in scorer.score(scorer.index.real) for t in r.tokens]
    assert np.median(rewards) == pytest.approx(np.exp(-1), abs=0.04)


@pytest.mark.parametrize(
    "texts", [[["a", "b"]], [None], [b"a"], {"a": "b"}, 3, pd.DataFrame({"text": ["a"]})]
)
def test_anything_but_strings_is_refused(scorer, texts):
    with pytest.raises(BertgramsError, match="string"):
        scorer.score(texts)


@given(st.text(max_size=60))
def test_any_text_gets_finite_scores_and_valid_offsets(scorer, text):
    (result,) = scorer.score(text)
    assert ((numbers([result]) >= 0) & (numbers([result]) <= 1)).all()
    assert all(0 <= t.start <= t.end <= len(text) and 0 <= t.typicality <= 1 for t in result.tokens)


def test_evidence_is_the_same_word_in_a_corpus_sentence(scorer):
    (result,) = scorer.score(GOOD)
    for token, found in zip(result.tokens, scorer.evidence(result), strict=True):
        assert found.word.lower() == token.text.lower()
        assert any("".join(found).strip("…") in text for text in sentences(3000))
