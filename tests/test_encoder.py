"""Against stock transformers."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from support import fit, make_encoder, sentences
from transformers import AutoModel

from bertgrams import BertgramsError, private_torch
from bertgrams.encoder.model import Encoder
from bertgrams.encoder.spec import EncoderSpec
from bertgrams.hardware import FrozenLinear

REAL = [
    "distilbert/distilbert-base-uncased",
    "google-bert/bert-base-uncased",
    "FacebookAI/roberta-base",
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-multilingual-cased",
]


def assert_equals_stock(name, layer, precision="fp32", tolerance=1e-4):
    encoder = Encoder(EncoderSpec(str(name), layer=layer), "cpu", precision)
    model, texts = AutoModel.from_pretrained(name), sentences(12)
    expected = []
    for text in texts:
        ids = torch.tensor([encoder.tokenizer.backend.encode(encoder.tokenizer.lead + text).ids])
        expected.append(
            model(ids, output_hidden_states=True).hidden_states[encoder.spec.layer][0, 1:-1]
        )
    found, wanted = encoder.embed(encoder.tokenizer.encode(texts)).float(), torch.cat(expected)
    assert ((found - wanted).norm(dim=1) / wanted.norm(dim=1)).max() < tolerance


@pytest.mark.parametrize("family", ["bert", "distilbert", "roberta", "electra"])
def test_each_family_at_each_depth(tmp_path, family):
    make_encoder(tmp_path, family)
    for layer in (0, 2, "last"):
        assert_equals_stock(tmp_path, layer)


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
def test_real_encoders_equal_stock_and_notice_shuffled_words(name):
    assert_equals_stock(name, "auto")
    scorer = fit(sentences(150), encoder=name, k=4)
    good, bad = scorer.score(
        ["She opened the red gate at dawn.", "Gate she at the opened dawn red."]
    )
    assert bad.typicality < min(good.typicality, 0.01)


def test_bf16_is_close_to_fp32(encoder_folder):
    assert_equals_stock(encoder_folder, 2, "bf16", 0.06)


def test_byte_level_pieces_do_not_depend_on_a_leading_space(tmp_path):
    scorer = fit(sentences(100), encoder=make_encoder(tmp_path, "roberta"), k=2)
    bare, spaced = (scorer.score(text)[0] for text in ("the door opened.", " the door opened."))
    assert bare.reward == pytest.approx(spaced.reward)
    assert (
        [t.text for t in spaced.tokens]
        == [t.text for t in bare.tokens]
        == ["the", "door", "opened", "."]
    )


def test_faults_say_what_to_do(encoder_folder, tmp_path):
    with pytest.raises(BertgramsError, match="range, 0 to 3"):
        Encoder(EncoderSpec(str(encoder_folder), layer=99))
    with pytest.raises(BertgramsError, match="hf download"):
        Encoder(EncoderSpec(str(tmp_path / "no/such/model")))
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "pytorch_model.bin").write_bytes(b"")
    with pytest.raises(BertgramsError, match="Pickled weights are never loaded"):
        Encoder(EncoderSpec(str(tmp_path)))


def test_prepacked_products_equal_plain_ones_and_a_torch_without_them_falls_back(monkeypatch):
    x, weight, bias = torch.randn(5, 16), torch.randn(8, 16), torch.randn(8)
    expected = torch.nn.functional.gelu(x @ weight.T + bias)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    torch.testing.assert_close(FrozenLinear(weight, bias)(x, gelu=True), expected)

    monkeypatch.setattr(torch, "ops", SimpleNamespace(aten=None))
    bare = SimpleNamespace(**runpy.run_path(private_torch.__file__))
    assert bare.prepacked_linear(weight, bias) is None
    torch.testing.assert_close(bare.gelu_in_place(x @ weight.T + bias), expected)
    for function, backward in (
        (torch.tanh, bare.tanh_backward),
        (torch.sigmoid, bare.sigmoid_backward),
    ):
        y = function(x.requires_grad_())
        torch.testing.assert_close(backward(2, y), torch.autograd.grad(2 * y.sum(), x)[0])


def test_only_one_module_uses_private_operations():
    private = re.compile(r"torch\.ops|torch(\.\w+)*\._[a-zA-Z]")
    files = Path(private_torch.__file__).parents[1].rglob("*.py")
    assert [file.name for file in files if private.search(file.read_text())] == ["private_torch.py"]
