"""About 5% of real text is below 0.05, whatever the corpus and the text are like."""

import random
import string

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist
from support import PEOPLE, THINGS, command, fit, sentences, without_writer

from bertgrams import Scorer
from bertgrams.index.centroids import Centroids
from bertgrams.index.matching import Matches, without_own
from bertgrams.index.ranks import UNRANKED, Ranks
from bertgrams.text.ragged import Ragged

SCORES = "fluency", "likeness", "typicality"
TEXTS = random.Random(0).sample(sentences(5000), 5000)
FRESH = TEXTS[4000:]


def assert_uniform(results, distance=0.08, low=0.025, high=0.08):
    for name in SCORES:
        values = np.array([getattr(result, name) for result in results])
        assert stats.kstest(values, "uniform").statistic < distance, name
        assert low <= np.mean(values < 0.05) <= high, name


@pytest.fixture(scope="module")
def fitted(encoder_folder):
    others = [" ".join(text.split()[::-1]) for text in TEXTS[:200]]
    return lambda *texts, **more: fit(*texts, k=8, encoder=encoder_folder, against=others, **more)


@pytest.mark.parametrize("held_out", [None, TEXTS[2000:4000]], ids=["left out", "given"])
def test_fresh_sentences_tokens_and_paragraphs_are_uniform(fitted, held_out):
    scorer = fitted(TEXTS[:2000], held_out)
    results = scorer.score(FRESH)
    assert_uniform(results)
    assert_uniform([token for result in results for token in result.tokens], 0.06)
    assert_uniform(
        scorer.score(" ".join(FRESH[n : n + 4]) for n in range(0, 1000, 2)), 0.13, 0.01, 0.1
    )


@pytest.mark.parametrize("size", [50, 300])
def test_a_small_corpus_is_calibrated_on_all_of_it(fitted, size):
    scorers = [fitted(TEXTS[n * size :][:size]) for n in range(6)]
    assert scorers[0].index.manifest["corpus"]["calibrated_on"]["sentences"] >= 0.9 * size
    assert_uniform([r for scorer in scorers for r in scorer.score(FRESH[:300])], 0.14, 0.015, 0.09)
    assert (
        max(scorer.score("zxq vrk blorf gnnt wibble.")[0].typicality for scorer in scorers) < 0.05
    )


def test_a_sentence_is_no_evidence_for_itself(fitted):
    rng = random.Random(0)
    junk = [
        " ".join("".join(rng.choices(string.ascii_lowercase, k=4)) for _ in range(3))
        for _ in range(8)
    ]
    corpus = rng.sample(TEXTS[:1500] + junk, 1508)
    scorer = fitted(corpus)
    results = scorer.score(corpus)
    assert_uniform(results, 0.06)
    assert set(junk) <= {r.text for r in sorted(results, key=lambda r: r.typicality)[:75]}
    trained = set(scorer.index.examples["sentence"].to_pylist())
    assert {r.bleu for r in results if r.text in trained} == {1}


def test_leaving_out_equals_centroids_of_the_other_groups():
    rng = np.random.default_rng(0)
    words, groups, blob = (
        rng.integers(12, size=90),
        rng.integers(6, size=90),
        rng.integers(3, size=90),
    )
    vectors = (rng.normal(size=(90, 5)) + 9 * np.eye(5)[blob]).astype(np.float32)
    cells, cell, counts = np.unique(words * 3 + blob, return_inverse=True, return_counts=True)
    means = np.stack([vectors[cell == n].mean(0) for n in range(len(cells))])
    centroids, every = Centroids.of(means, np.bincount(cells // 3)), np.ones(90, bool)
    own = Matches.of(centroids, words, torch.tensor(vectors), every)
    found = without_own(centroids, counts, words, groups, own, every).squared_distances()
    for token in range(90):
        others = (words == words[token]) & (groups != groups[token])
        rest = [vectors[others & (cell == n)].mean(0) for n in set(cell[others])]
        expected = cdist([vectors[token]], rest, "sqeuclidean").min() if rest else np.inf
        assert found[token] == pytest.approx(expected, rel=0.02)


def test_near_duplicates_do_not_make_fresh_text_look_strange(fitted):
    own = TEXTS[:1000]
    scorer = fitted([*own, *(text[:-1] for text in own), *(f"- {text}" for text in own)])
    assert_uniform(scorer.score(FRESH), 0.12)
    assert not scorer.index.bleu.is_copy(
        scorer.tokenizer.encode([t.strip("-. ") + "." for t in scorer.index.real])
    ).any()


def books(count, size):
    """Each has a hero and a favourite thing of its own, as real books have."""
    rng, found = random.Random(1), []
    for number in range(count):
        hero, thing = ("".join(rng.sample("bcdfghjklmnpqrstvwxz", 3)) for _ in range(2))
        own = TEXTS[number * size :][:size]
        found.append(
            [
                t.replace(PEOPLE[2], hero).replace(PEOPLE[3], hero).replace(THINGS[0], thing)
                for t in own
            ]
        )
    return found


@pytest.mark.parametrize("joined", [False, True], ids=["by book", "in one long file"])
def test_another_book_is_judged_as_a_new_one(fitted, joined):
    known, new = books(20, 200)[:10], books(20, 200)[10:]
    scorer = fitted([t for book in known for t in book] if joined else map("\n".join, known))
    assert scorer.index.manifest["corpus"]["calibrated_on"]["by"] == (
        "stretch" if joined else "document"
    )
    assert_uniform(scorer.score(t for book in new for t in book), 0.12, 0.02, 0.1)


@pytest.mark.parametrize("seed", range(6))
def test_a_tiny_document_is_never_half_of_the_calibration(fitted, seed):
    scorer = fitted(["\n".join(TEXTS[:300]), "The end.", "\n".join(TEXTS[300:600])], seed=seed)
    assert_uniform(scorer.score(FRESH[:400]), 0.25, 0.002, 0.1)


def test_a_large_corpus_has_its_folds_apart_from_its_test_split(fitted, monkeypatch):
    monkeypatch.setattr("bertgrams.fitting.folds.MAX_LEFT_OUT_TOKENS", 5000)
    scorer = fitted(
        [" ".join(TEXTS[n : n + 10]) for n in range(0, 4000, 10)], sample={"test_share": 0.1}
    )
    assert 300 < scorer.index.manifest["corpus"]["calibrated_on"]["sentences"] < 500
    assert_uniform(scorer.score(FRESH), 0.12, 0.02, 0.1)


def test_python_and_the_command_give_one_index_of_whole_documents(encoder_folder, tmp_path):
    documents = [" ".join(TEXTS[n : n + 10]) for n in range(0, 4000, 10)]
    (tmp_path / "corpus").mkdir()
    for number, text in enumerate(documents):
        (tmp_path / f"corpus/{number}.txt").write_text(text)
    options = "--encoder", encoder_folder, "-k", 2, *without_writer(tmp_path)
    command("fit", "corpus", "-o", "index", *options, cwd=tmp_path)
    both = fit(documents, k=2, encoder=encoder_folder), Scorer.load(tmp_path / "index")
    assert both[0].index.manifest["corpus"] == both[1].index.manifest["corpus"]
    assert both[0].index.manifest["corpus"]["split_by"] == "document"
    python, shell = ([r.typicality for r in scorer.score(FRESH[:50])] for scorer in both)
    assert python == pytest.approx(shell, abs=0.01)


def test_sentences_too_long_to_train_on_are_calibrated_too(fitted):
    scorer = fitted(TEXTS[:4000], sample={"max_pieces": 11})
    assert_uniform([r for r in scorer.score(FRESH) if len(r.tokens) > 13], 0.12, 0.01, 0.1)


def drawn(rng, runs, size):
    """Sentences whose mean has no smooth trend with length, in runs that share an offset."""
    lengths = rng.integers(4, 41, runs * size)
    text, run = Ragged(np.zeros(lengths.sum(), int), lengths), np.repeat(np.arange(runs), size)
    means = np.where(lengths < 20, 0.4, 0) + rng.normal(0, 0.2, runs)[run]
    return rng.normal(means[text.sentence]), text, run


def test_ranks_are_uniform_at_each_length_and_for_correlated_sentences():
    rng = np.random.default_rng(0)
    values, text, run = drawn(rng, 300, 20)
    ranks = Ranks.fit(values, text.means(values), text.lengths, run)
    for size in (1, 3, 12, 100):
        values, text, _ = drawn(rng, 1500, size)
        deviates = ranks.of_texts(values, text, Ragged.groups(np.full(1500, size)))
        bands = [text.lengths < 15, text.lengths > 30] if size == 1 else [slice(None)]
        assert all(stats.kstest(deviates[band], "norm").statistic < 0.08 for band in bands)


def test_sentences_are_combined_by_their_length_and_their_correlation(scorer):
    plain = {"correlation": np.array([0.3]), "run_knots": [UNRANKED] * 6}
    ranks, text = Ranks(scorer.index.calibration | plain), Ragged.of([[0] * 15, [0] * 5])
    each = ranks.of_sentences(means := np.array([0.5, 3]), text.lengths)
    (found,) = ranks.of_texts(means[text.sentence], text, Ragged.groups(np.array([2])))
    spread = np.sqrt(text.lengths @ np.array([[1, 0.3], [0.3, 1]]) @ text.lengths)
    assert found == pytest.approx(text.lengths @ each / spread, 1e-4)
