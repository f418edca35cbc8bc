import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist
from support import sentences

from bertgrams.fitting.shards import Tokens
from bertgrams.fitting.splits import read_pieces
from bertgrams.paper.clause_pairs import Aligned, halve, read_aligned
from bertgrams.paper.connectives import Clauses, find_clauses
from bertgrams.paper.discofuse import COLUMNS, read_discofuse
from bertgrams.paper.long_range import Contrast
from bertgrams.paper.neighbours import nearest_tokens
from bertgrams.paper.perturbation import perturbation_matrix
from bertgrams.paper.statistics import Moments, compare, holm
from bertgrams.text.ragged import Ragged


def test_streamed_neighbours_equal_brute_force():
    rng = np.random.default_rng(0)
    vectors, words, queries = (
        rng.normal(size=(300, 8)).astype(np.float16),
        rng.integers(3, size=300),
        rng.normal(size=(2, 8)),
    )
    blocks = [
        Tokens(words[rows], rows, 0 * rows, vectors[rows])
        for rows in np.array_split(np.arange(300), 7)
    ]
    excluded = np.array([[False] * 3, [True, False, True]])
    found = nearest_tokens(blocks, torch.tensor(queries).float(), excluded, 5)
    distances = np.where(excluded[:, words], np.inf, cdist(queries, vectors.astype(float)))
    assert [hits["sentence"].tolist() for hits in found] == distances.argsort(1)[:, :5].tolist()


def test_only_a_contextual_embedding_moves_other_positions(scorer):
    rng, table = np.random.default_rng(0), 9 * torch.eye(100)
    corpus, counts = Ragged.of(rng.integers(5, 50, (7, 4)).tolist()), np.repeat([0, 1], 50)
    static, draws = perturbation_matrix(lambda batch: table[batch.ids], corpus, counts, 40, 1, rng)
    assert static == pytest.approx(1 - np.eye(4))
    assert draws.tolist() == [10] * 4
    assert perturbation_matrix(scorer.encoder.embed, corpus, counts, 40, 1, rng)[0].max() < 1


def test_streamed_tests_equal_scipy():
    a, b = np.random.default_rng(0).normal([[[0.3]], [[0]]], 1, (2, 90, 3))
    a[:20, 0] = b[:20, 0] = np.nan
    moments = [Moments(3) for _ in range(3)]
    for rows in np.array_split(np.arange(90), 4):
        for own, values in zip(moments, (a, b, a - b), strict=True):
            own.add(values[rows])
    found, expected = compare(*moments), stats.ttest_ind(a, b, nan_policy="omit")
    assert np.r_[found["t"], found["p"]] == pytest.approx(
        np.r_[expected.statistic, expected.pvalue]
    )
    assert found["paired_p"] == pytest.approx(stats.ttest_rel(a, b, nan_policy="omit").pvalue)
    pooled = np.sqrt((a[:, 1].var(ddof=1) + b[:, 1].var(ddof=1)) / 2)
    assert found["effect"][1] == pytest.approx((a - b)[:, 1].mean() / pooled)


def test_holm_by_hand():
    np.testing.assert_allclose(
        holm(np.array([0.04, np.nan, 0.01, 0.03])), [0.06, np.nan, 0.03, 0.06]
    )


@pytest.mark.parametrize(
    ("sentence", "connective"),
    [
        ("The ferry left at noon, but the mail stayed behind.", ", but"),
        ("We walked home even though it was raining hard.", " even though"),
        ("She packed bread, cheese, and the last apples picked that week.", None),
        ("They sold rope, tar, and sails.", None),
        ("He stayed indoors because of the storm.", None),
        ('"It was late, but we waited there," she said.', None),
    ],
)
def test_a_connective_must_join_two_clauses(sentence, connective):
    found = find_clauses(sentence)
    assert (found and found.connective) == connective
    assert not found or "".join(found) == sentence


@pytest.mark.parametrize("name", ["train.tsv", "train.parquet"])
def test_discofuse_finds_the_right_use_of_the_connective(tmp_path, name):
    rows = [
        [
            '" Salt and tar were dear and the crew left .',
            '" Salt and tar were dear .',
            "The crew left .",
            "SINGLE_S_COORD",
            "and",
        ],
        ["It fell , but it held .", "It fell .", "It held .", "SINGLE_S_COORD_ANAPHORA", ", but"],
        ["It fell .", "It fell .", "It held .", "PAIR_CONN", "however ,"],
    ]
    if name.endswith("tsv"):
        (tmp_path / name).write_text("".join("\t".join(row) + "\n" for row in [COLUMNS, *rows]))
    else:
        pd.DataFrame(rows, columns=COLUMNS).to_parquet(tmp_path / name)
    assert list(read_discofuse([tmp_path / name], "utf-8")) == [
        Clauses('" Salt and tar were dear', " and", " the crew left."),
        Clauses("It fell", ", but", " it held."),
    ]


def test_fakes_keep_their_connective_and_are_never_real(tmp_path, scorer):
    paths = {name: tmp_path / name for name in ("train", "counts", "clauses")}
    halve(filter(None, map(find_clauses, sentences(1500))), 400, 0, scorer.tokenizer, paths)
    (real,) = read_aligned(paths["clauses"])
    fake = real.exchanged()
    groups = [
        set(map(tuple, s.tolist())) for s in (real.pieces, fake.pieces, read_pieces(paths["train"]))
    ]
    assert len(set.union(*groups)) == sum(map(len, groups))
    assert len(groups[0]) == len(groups[1]) > 100
    for offset in (-2, 0, 1, 3):  # the same tokens, at the same distance
        assert sorted(real.pieces.ids[real.offsets == offset]) == sorted(
            fake.pieces.ids[fake.offsets == offset]
        )


def test_a_connective_of_two_words_is_averaged_into_position_zero():
    real = Aligned(
        Ragged.of([[1, 2, 4, 9], [5, 7, 2, 4, 3, 3]] * 2),
        np.array([1, 2] * 2),
        np.array([3, 4] * 2),
    )
    contrast = Contrast("ids", 1)
    contrast.add(
        (s, s.pieces.ids * 1.0, s.pieces.means(s.pieces.ids)) for s in (real, real.exchanged())
    )
    rows, _ = contrast.rows()
    assert [(row["position"], row["real"], row["fake"]) for row in rows] == [
        (-1, 4, 4),
        (0, 3, 3),
        (1, 6, 6),
    ]
    assert {row["verdict"] for row in rows} == {"inconclusive"}
