"""The embedding operator φ of Section 4: one vector for each word piece, in context."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bertgrams.encoder.int8 import SAMPLE_SENTENCES
from bertgrams.encoder.packed_bert import PackedBert, is_supported
from bertgrams.encoder.spec import EncoderSpec, resolve_layer
from bertgrams.errors import BertgramsError
from bertgrams.hardware import (
    choose_device,
    choose_dtype,
    int8_is_fastest,
    one_thread_if_forked,
    varied_attention,
)
from bertgrams.hub import model_folder
from bertgrams.private_torch import has_integer_products
from bertgrams.storage import read_json
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged, budgeted
lazy from bertgrams.encoder.stock_model import StockModel

# On a CPU a batch's activations should stay in the cache; a GPU needs far more to be busy.
TOKENS_PER_BATCH = {"cpu": 768, "cuda": 32768}
MAX_WINDOW = 512  # attention is quadratic, and context further away than this adds nothing
MIN_INT8_WIDTH = 256  # a narrower model's products are too small to gain
MAX_INT8_ERROR = 0.05  # of the vectors, over their spread; 0.06 would move typicality by 0.02


class Encoder:
    """A frozen encoder, cut after one layer. Safe to call from several threads."""

    def __init__(self, spec: EncoderSpec, device: str = "auto", precision: str = "auto") -> None:
        one_thread_if_forked()
        folder = model_folder(spec.name, spec.revision)
        config = read_json(folder / "config.json")
        layer = resolve_layer(spec.layer, config)
        self.spec, self.asked_precision = replace(spec, layer=layer), precision
        self.tokenizer = PieceTokenizer.from_model(folder)
        self.device = choose_device(device)
        self.dtype = choose_dtype(self.device, precision)
        self.model: Any
        if packed := is_supported(folder, config):
            self.model = PackedBert(folder, config, layer, self.device, self.dtype)
        else:
            self.model = StockModel(folder, layer, self.device, self.dtype)
        self.width: int = self.model.width
        frame = len(self.tokenizer.prefix) + len(self.tokenizer.suffix)
        self.window = min(self.model.max_tokens, MAX_WINDOW) - frame
        self.precision = "fp32" if self.dtype == torch.float32 else "bf16"
        allowed = precision == "auto" and spec.int8 and self.width >= MIN_INT8_WIDTH
        self.stores_int8 = allowed or precision == "int8"
        if precision == "int8" or (allowed and int8_is_fastest(self.device)):
            if packed and self.device.type == "cpu" and has_integer_products():
                self._try_int8(PackedBert(folder, config, layer, self.device, torch.float32, True))
            if precision == "int8" != self.precision:
                raise BertgramsError(
                    "precision: int8 needs an x86 processor with AVX2, and an encoder of BERT's "
                    "family that keeps its accuracy in 8 bits; use auto"
                )

    def _try_int8(self, quantised: PackedBert) -> None:
        """Use it, unless this model's vectors stray too far in 8 bits."""
        sample = self.tokenizer.encode(SAMPLE_SENTENCES)
        plain, exact = (self.model, self.dtype), self.embed(sample[:2]).float()
        self.model, self.dtype = quantised, torch.float32
        error = (self.embed(sample)[: len(exact)] - exact).norm() / (exact - exact.mean(0)).norm()
        if error <= MAX_INT8_ERROR:
            self.precision = "int8"
        else:
            self.model, self.dtype = plain

    @classmethod
    def pinned(cls, path: Path, device: str, precision: str) -> Encoder:
        return cls(EncoderSpec(**read_json(path)["model"]), device, precision)

    def _frame(self, batch: Ragged) -> tuple[Ragged, np.ndarray]:
        """Add the special tokens. Also returns where the original tokens now stand."""
        prefix, suffix = self.tokenizer.prefix, self.tokenizer.suffix
        lengths = batch.lengths + len(prefix) + len(suffix)
        framed = Ragged(np.empty(lengths.sum(), np.int64), lengths)
        inner = framed.starts[batch.sentence] + len(prefix) + batch.position
        framed.ids[inner] = batch.ids
        framed.ids[framed.starts[:, None] + np.arange(len(prefix))] = prefix
        framed.ids[(framed.starts + lengths)[:, None] + np.arange(-len(suffix), 0)] = suffix
        return framed, inner

    @torch.no_grad()
    def embed(self, pieces: Ragged) -> Tensor:
        """[N, d] in the encoder's own precision, on its device, in the order of `pieces.ids`."""
        one_thread_if_forked()
        windows, _ = pieces.windows(self.window)
        vectors = torch.empty(len(pieces.ids), self.width, dtype=self.dtype, device=self.device)
        by_length = np.argsort(windows.lengths, kind="stable")
        budget = TOKENS_PER_BATCH.get(self.device.type, 4096)
        for rows in budgeted(windows.lengths[by_length] + 2, budget):
            tokens = windows.tokens_of(by_length[rows])
            framed, inner = self._frame(
                Ragged(pieces.ids[tokens], windows.lengths[by_length[rows]])
            )
            with varied_attention(self.device):
                states = self.model(framed, torch.from_numpy(inner).to(self.device))
            vectors.index_copy_(0, torch.from_numpy(tokens).to(self.device), states)
        if not vectors.sum(dtype=torch.float32).isfinite():
            raise BertgramsError(f"the encoder '{self.spec.name}' gave NaN or infinite vectors")
        return vectors
