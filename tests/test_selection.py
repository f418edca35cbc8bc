"""Choosing from a pool, in process."""

import random
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_ridge import KernelRidge
from support import other_sentences, sentences

import bertgrams
from bertgrams import BertgramsError
from bertgrams.fitting.export import export_index
from bertgrams.selection import first_pass, meaning, planning, selector
from bertgrams.selection.excerpts import MAX_SENTENCES, Excerpt, Excerpts
from bertgrams.selection.shards import split_pool
from bertgrams.selection.words import WORD, hashed_words
from bertgrams.settings import load_settings

NEW = sentences(3200)[3000:]


def excerpts(texts):
    return Excerpts([Excerpt.of(text, "en", 2) for text in texts], np.arange(len(texts)))


def selected(scorer, folder, texts, top, **settings):
    pd.DataFrame({"id": range(len(texts)), "text": texts}).to_parquet(folder / "pool.parquet")
    summary = bertgrams.select(
        scorer, folder / "pool.parquet", folder / "out.parquet", top, **settings
    )
    return pd.read_parquet(folder / "out.parquet"), summary


@given(st.lists(st.text("ab1é ,.'—😀", max_size=14)))
def test_hashed_words_are_those_of_a_regular_expression(texts):
    words, kinds = hashed_words(texts)
    expected = [re.findall(r"\w+|\S", text) for text in texts]
    flat = [word for own in expected for word in own]
    assert words.lengths.tolist() == [*map(len, expected)]
    assert (kinds == WORD).tolist() == [word.isalnum() for word in flat]
    assert len(set(flat)) == len(set(words.ids)) == len(set(zip(flat, words.ids, strict=True)))


def test_first_pass_features_equal_scikit_learns():
    texts = sentences(50)
    presence = first_pass._presence(hashed_words(texts)[0])
    uses = np.bincount(presence.indices, minlength=first_pass.FEATURES)
    ours = first_pass._weighted(presence, 1 + np.log(51 / (1 + uses)))

    def features(text):
        words = re.findall(r"\w+|\S", text)
        return [*words, *map(" ".join, zip(["<s>", *words], words, strict=False))]

    theirs = TfidfVectorizer(analyzer=features, binary=True).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-5)


def test_the_first_pass_has_not_learnt_the_row_that_it_judges():
    rows = excerpts([*other_sentences(60), "zebra quark"])
    weights = first_pass.learn_words(NEW, rows)["word_weights"]
    learnt = weights[first_pass._presence(rows[np.array([60])].words).indices]
    assert (learnt < 0).all(0).tolist() == [fold != rows.folds[-1] for fold in range(3)]


def test_a_broken_row_pays_for_it_and_a_sound_one_does_not(scorer, monkeypatch):
    judge = selector.Selector.learn(scorer, excerpts(other_sentences(90)))
    rows = excerpts([NEW[0], "door the qzx opened vvk by by she"])
    paid = judge.judge(rows)["selection_score"]
    monkeypatch.setattr(selector, "BROKEN_COST", 0)
    sound, broken = judge.judge(rows)["selection_score"] - paid
    assert sound == 0 < broken


def test_meaning_is_kernel_ridge_without_the_rows_own_fold():
    corpus, pool = np.random.default_rng(0).normal(size=(2, 30, 8)).astype("f4")
    folds = np.arange(30) % 3
    arrays = meaning.learn_meaning(corpus, pool, folds)
    points = meaning._directions(np.vstack([corpus, pool]), arrays["channels"])
    taught = np.r_[[True] * 30, folds != 1]
    model = KernelRidge(meaning.RIDGE, kernel="rbf", gamma=meaning.SHARPNESS / 2)
    model.fit(points[taught], np.repeat([1, -1], 30)[taught])
    found = meaning.meaning_scores(arrays, pool, folds)[folds == 1]
    np.testing.assert_allclose(found, model.predict(points[30:][folds == 1]), atol=1e-4)


def test_a_worse_first_pass_passes_more_and_each_keeps_its_recall():
    rng, passed = np.random.default_rng(0), []
    guesses = np.sort(rng.normal(size=50_000))[::-1]
    for noise in (0.3, 1.0):
        ranks, weights = planning.measured_ranks(len(guesses), 500, 2000)
        draws = guesses + noise * rng.normal(size=(20, len(guesses)))
        cuts = np.array([planning.rows_to_pass(ranks, weights, own[ranks], 500) for own in draws])
        recall = np.mean(np.argsort(-draws)[:, :500] < cuts[:, None])
        assert recall == pytest.approx(planning.RECALL, abs=0.03)
        assert weights.sum() == pytest.approx(50_000, rel=0.02)
        passed.append(cuts.mean())
    assert passed[1] > 3 * passed[0]


def test_the_corpuss_kind_wins_and_flawed_or_repeated_rows_do_not(scorer, tmp_path):
    rng = random.Random(0)
    flawed = ["", " ", "He opened.", "door " * 9, f"{NEW[0]} " * 4]
    shuffled = [" ".join(rng.sample(text.split(), len(text.split()))) for text in NEW[100:140]]
    texts = NEW[:60] + [f" {text}" for text in NEW[:30]] + flawed + shuffled + other_sentences(500)
    rows, summary = selected(scorer, tmp_path, texts, 50)
    assert np.mean(rows.id < 60) > 0.9
    assert not rows.id.between(60, 94).any()
    assert rows.id.is_monotonic_increasing
    assert rows.sort_values("rank").selection_score.is_monotonic_decreasing
    assert (list(rows.row), list(rows.text)) == (list(rows.id + 1), [texts[n] for n in rows.id])
    assert (summary.chosen, summary.flawed, summary.duplicates) == (50, 4, 31)
    assert [rank for rank, _ in summary.examples["Just below it"]] == [51, 52, 53]
    assert rows.text[rows["rank"] == 1].item() in str(summary)


def test_the_first_pass_spares_encoding_and_shards_change_nothing(scorer, tmp_path, monkeypatch):
    texts = [*NEW, *other_sentences(3800), *NEW[:20]]
    monkeypatch.setattr(planning, "MEASURED_ROWS", 10_000)
    whole, everything = selected(scorer, tmp_path, texts, "4%")
    monkeypatch.setattr(planning, "MEASURED_ROWS", 400)
    sifted, some = selected(scorer, tmp_path, texts, "4%")
    assert some.encoded < 0.2 * everything.encoded
    assert len(sifted) == 161
    assert sifted.id.isin(whole.id).mean() > 0.9
    cut, _ = selected(scorer, tmp_path, texts, "4%", jobs={"tokens_per_shard": 1})
    assert list(cut.id) == list(sifted.id)


def test_a_long_row_is_judged_by_a_sample_and_the_summary_says_so(scorer, tmp_path):
    own = excerpts([" ".join(NEW), NEW[0]])
    assert (own.rows.lengths.tolist(), [row.shortened for row in own.each]) == (
        [MAX_SENTENCES, 1],
        [True, False],
    )
    assert NEW.index(own.sentences[MAX_SENTENCES - 1]) > 180
    others = other_sentences(900)
    texts = [" ".join(NEW[:40]), *(" ".join(others[n : n + 30]) for n in range(0, 900, 30))]
    rows, summary = selected(scorer, tmp_path, texts, 1)
    assert list(rows.text) == texts[:1]
    assert "31 long rows were judged by a sample" in str(summary)


def test_a_pool_of_copies_still_gives_a_sample(scorer, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "SAMPLE_ROWS", 100)
    (tmp_path / "a.txt").write_text("\n".join(NEW * 50))
    shards = split_pool([tmp_path / "a.txt"], load_settings(), tmp_path / "shards")
    sample, share = planning.draw_sample(scorer, shards)
    assert 25 <= len(sample) == pytest.approx(200 * share, rel=0.4)


@pytest.mark.parametrize("top", ["0", "0.1", "-5", "101%", "ten", 0.5])
def test_an_unclear_amount_is_refused(scorer, tmp_path, top):
    with pytest.raises(BertgramsError, match="such as 10%"):
        selected(scorer, tmp_path, NEW, top)


def test_what_cannot_be_selected_from_says_why(scorer, tmp_path):
    with pytest.raises(BertgramsError, match="too few rows"):
        selected(scorer, tmp_path, NEW[:5], 1)
    with pytest.raises(BertgramsError, match="has no rows"):
        selected(scorer, tmp_path, pd.array([], "string"), 1)
    export_index(scorer.index, scorer.encoder, tmp_path / "shared")
    with pytest.raises(BertgramsError, match="was exported"):
        selected(tmp_path / "shared", tmp_path, NEW, 1)
    with pytest.raises(BertgramsError, match="one of the inputs"):
        bertgrams.select(scorer, tmp_path / "pool.parquet", tmp_path / "pool.parquet")
    assert {path.name for path in tmp_path.iterdir()} == {"pool.parquet", "shared"}


@pytest.mark.parametrize(
    ("text", "eligible"),
    [
        (" ".join(NEW[:30]) + " buy now" * 5000, False),
        (" ".join(NEW[:20] * 43), False),
        (" ".join(NEW[:60]), True),
        ("नमस्ते", False),
        ("😀🎉👍🔥", False),
        ("वह सुबह बाज़ार गया। वह शाम को बाज़ार से लौटा। बाज़ार में सुबह बहुत भीड़ थी।", True),
        ("他今天去了北京。", True),
        ("他今天去了北京。" * 5, False),
    ],
    ids=range(8),
)
def test_shortness_and_repetition_in_long_rows_and_other_scripts(text, eligible):
    assert excerpts([text]).eligible()[0] == eligible


def test_a_pool_of_very_long_rows_is_sampled_by_its_excerpts(scorer, tmp_path, monkeypatch):
    monkeypatch.setattr(planning, "SAMPLE_CHARACTERS", 150_000)
    texts = [" ".join(other_sentences(500, seed)) for seed in range(40)]
    assert selected(scorer, tmp_path, texts, 3)[1].chosen == 3
