"""Eight-bit products and storage, against fp32."""

import pickle

import numpy as np
import pytest
import torch
from support import fit, make_encoder, sentences

from bertgrams import BertgramsError, Scorer
from bertgrams.encoder import model
from bertgrams.encoder.int8 import Int8Linear, _integer_weights
from bertgrams.encoder.model import Encoder
from bertgrams.encoder.spec import EncoderSpec
from bertgrams.fitting.export import export_index
from bertgrams.index.packing import Packing
from bertgrams.private_torch import has_integer_products, integer_product

pytestmark = pytest.mark.skipif(not has_integer_products(), reason="needs an x86 with AVX2")
NEW = sentences(900)[600:]


@pytest.fixture(scope="module")
def eight(encoder_folder):
    return fit(sentences(600), encoder=encoder_folder, k=4, precision="int8")


def test_products_are_exact_whatever_the_input():
    torch.manual_seed(0)
    whole, _ = _integer_weights(torch.randn(48, 256) ** 3 + torch.randn(48, 1))
    x = torch.cat([torch.randint(256, (9, 256)), torch.full((1, 256), 255)])
    found = integer_product(whole.to(torch.int8), torch.ones(48), 128)(x.to(torch.uint8))
    assert torch.equal(found.long(), (x - 128) @ whole.long().T)
    assert whole.abs().amax(1).min() > 55  # and they use most of the range


@pytest.mark.parametrize("after_gelu", [False, True])
def test_a_layer_with_an_outlying_channel_and_token_is_close_to_fp32(after_gelu):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(64, 256), torch.randn(64), torch.randn(200, 256)
    if after_gelu:
        x = torch.nn.functional.gelu(x)
    else:
        x[:, 7] += 60
    layer = Int8Linear(weight.clone(), bias, after_gelu)
    layer(x[:100].clone())
    x[150] *= 50 if after_gelu else 1
    x[150].clamp_(min=-0.17 if after_gelu else -99)
    exact = x @ weight.T + bias
    error = (layer(x.clone()) - exact).norm(dim=1) / (exact - exact[:100].mean(0)).norm(dim=1)
    assert error.max() < 0.03


@pytest.mark.parametrize("after_gelu", [False, True])
def test_rounding_has_no_bias(after_gelu):
    torch.manual_seed(0)
    weight, x = torch.ones(16, 256), torch.randn(500, 256)
    x = torch.nn.functional.gelu(x) if after_gelu else x
    error = Int8Linear(weight.clone(), torch.zeros(16), after_gelu)(x.clone()) - x @ weight.T
    assert error.mean().abs() < 0.3 * error.std()


def test_packing_keeps_vectors_within_a_hundredth_of_their_spread(eight):
    vectors = eight.encoder.embed(eight.tokenizer.encode(NEW))
    packing = Packing.of(eight.encoder)
    rows = packing.pack(vectors)
    assert rows.nbytes == len(vectors) * (32 + 4)
    error = packing.unpack(torch.from_numpy(rows)) - vectors
    assert error.norm() < 0.01 * (vectors - vectors.mean(0)).norm()


def test_scores_are_near_fp32_and_do_not_depend_on_the_batch(eight, encoder_folder, tmp_path):
    eight.save(tmp_path / "index")
    assert (eight.encoder.precision, eight.index.centroids.vectors.dtype) == ("int8", np.int8)
    found = np.array([result.typicality for result in eight.score(NEW)])
    alone = [eight.score(text)[0].typicality for text in NEW[:40]]
    assert alone == pytest.approx(found[:40], abs=1e-4)
    elsewhere = Scorer.load(tmp_path / "index", precision="fp32")
    assert np.abs(found - [result.typicality for result in elsewhere.score(NEW)]).mean() < 0.03
    exact = fit(sentences(600), encoder=encoder_folder, k=4, precision="fp32")
    rewards = [[result.reward for result in own.score(NEW)] for own in (eight, exact)]
    assert np.corrcoef(rewards)[0, 1] > 0.9
    export_index(eight.index, eight.encoder, tmp_path / "shared")
    assert np.mean([r.typicality for r in Scorer.load(tmp_path / "shared").score(NEW)]) > 0.35


def test_auto_means_int8_only_where_allowed_faster_and_accurate(encoder_folder, monkeypatch):
    known = torch.cpu.get_capabilities()

    def chosen(allowed=True, bf16=False, amx=False):
        has = {"amx_tile": amx, "avx512_bf16": bf16}
        assert has.keys() <= known.keys()
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: has)
        return Encoder(EncoderSpec(str(encoder_folder), int8=allowed), "cpu").precision

    assert chosen() == "fp32"  # too narrow to gain
    monkeypatch.setattr(model, "MIN_INT8_WIDTH", 1)
    assert (chosen(), chosen(allowed=False), chosen(bf16=True)) == ("int8", "fp32", "int8")
    assert chosen(bf16=True, amx=True) == chosen(allowed=False, bf16=True) == "bf16"
    monkeypatch.setattr(model, "MAX_INT8_ERROR", 0.001)
    assert chosen() == "fp32"


def test_int8_is_refused_where_it_cannot_be_had(tmp_path):
    with pytest.raises(BertgramsError, match="int8 needs"):
        Encoder(EncoderSpec(str(make_encoder(tmp_path, "electra"))), "cpu", "int8")


@pytest.mark.parametrize("precision", ["int8", "bf16", "fp32"])
def test_a_pickled_scorer_keeps_the_precision_that_was_asked_for(index, precision):
    scorer = pickle.loads(pickle.dumps(Scorer.load(index, "cpu", precision)))
    assert scorer.encoder.precision == precision
