"""A GPU gives the processor's results. Where there is one, every other test runs on it too."""

import copy

import numpy as np
import pytest
import torch
from support import fit, gradient, other_sentences, sentences

from bertgrams import Scorer, to_frame
from bertgrams.evaluation.perplexity import Judge
from bertgrams.policy.files import place
from bertgrams.text.ragged import Ragged

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
SCORES = ["reward", "fluency", "likeness", "typicality"]
TEXTS = [*sentences(50), *sentences(50, seed=9), *other_sentences(50), "", "Ünseen ☃ words"]


@pytest.mark.parametrize("fitted_on", ["cpu", "cuda"])
def test_an_index_from_either_device_scores_alike_on_both(encoder_folder, tmp_path, fitted_on):
    options = {"against": other_sentences(300, seed=1), "device": fitted_on, "precision": "fp32"}
    fit(sentences(2000), k=8, encoder=encoder_folder, **options).save(tmp_path / "index")
    plain, exact, fast = (
        to_frame(Scorer.load(tmp_path / "index", *where).score(TEXTS))[SCORES].to_numpy(float)
        for where in [("cpu", "fp32"), ("cuda", "fp32"), ("cuda", "bf16")]
    )
    assert exact == pytest.approx(plain, abs=0.002)
    assert np.abs(fast - plain).mean() < 0.02


def test_the_judge_agrees(judge_folder):
    plain, exact, fast = (
        Judge(str(judge_folder), None, *where).perplexity(TEXTS)
        for where in [("cpu", "fp32"), ("cuda", "fp32"), ("cuda", "bf16")]
    )
    assert exact == pytest.approx(plain, rel=1e-4)
    assert fast == pytest.approx(plain, rel=0.01)


def test_the_policy_has_the_same_gradient(tiny_policy):
    batch = Ragged.of([[5, 6, 7], [8, 6], [5, 8, 5]])
    plain, exact = (
        gradient(policy(batch).log_prob.sum(), policy).cpu()
        for policy in (tiny_policy, place(copy.deepcopy(tiny_policy), "cuda", "fp32"))
    )
    torch.testing.assert_close(exact, plain, atol=1e-4, rtol=1e-4)
