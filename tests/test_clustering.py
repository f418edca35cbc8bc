"""Against brute force and scikit-learn."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from support import fit, sentences

from bertgrams.fitting import clustering
from bertgrams.fitting.clustering import fit_word
from bertgrams.index.centroids import Centroids


def test_with_k_above_every_count_the_reward_is_brute_force(encoder_folder):
    corpus, held_out, queries = np.split(np.array(sentences(130), object), [80, 110])
    scorer = fit(corpus, held_out, k=1000, gamma=0.3, encoder=encoder_folder, precision="fp32")
    known, asked = (scorer.tokenizer.encode(list(texts)) for texts in (corpus, queries))
    distances = cdist(scorer.encoder.embed(asked), scorer.encoder.embed(known), "sqeuclidean")
    expected = (np.exp(-0.3 * distances) * (asked.ids[:, None] == known.ids)).max(1)
    found = [token.reward for result in scorer.score(queries) for token in result.tokens]
    assert found == pytest.approx(expected, abs=2e-3)  # vectors are stored in half precision


@given(st.integers(0, 999), st.integers(1, 400))
def test_tiled_search_is_exact(seed, tokens):
    rng = np.random.default_rng(seed)
    sizes = np.r_[0, 1, rng.integers(0, 40, 6)]
    centroids = Centroids.of(rng.normal(size=(sizes.sum(), 6)), sizes)
    words, vectors = rng.zipf(1.5, tokens) % 8, rng.normal(size=(tokens, 6)).astype(np.float32)
    distances = cdist(vectors, centroids.vectors.astype(float), "sqeuclidean")
    distances[words[:, None] != centroids.words] = np.inf
    assert centroids.search(words, torch.from_numpy(vectors))[1] == pytest.approx(
        distances.min(1), rel=1e-4
    )


def test_inertia_is_close_to_default_kmeans():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(60, 128))[rng.integers(60, size=3000)] + rng.normal(size=(3000, 128))
    ours = cdist(points, fit_word(points, 20, 0), "sqeuclidean").min(1).sum()
    assert ours < 1.03 * KMeans(20, random_state=0).fit(points).inertia_


def test_shards_and_buckets_do_not_change_the_index(encoder_folder):
    def fitted(size):
        jobs = {"tokens_per_shard": size, "tokens_per_bucket": size}
        return fit(sentences(200), k=3, encoder=encoder_folder, jobs=jobs, precision="fp32").index

    one, many = fitted(10**6), fitted(500)
    np.testing.assert_allclose(one.centroids.vectors, many.centroids.vectors, atol=4e-3)
    assert one.counts.tolist() == many.counts.tolist()


def test_a_frequent_word_is_fitted_on_a_sample_and_counted_in_full(encoder_folder, monkeypatch):
    monkeypatch.setattr(clustering, "MAX_POINTS", 20)
    index = fit(sentences(200), k=3, encoder=encoder_folder).index
    assert index.counts.sum() == index.manifest["corpus"]["tokens"]
