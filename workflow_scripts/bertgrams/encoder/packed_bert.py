"""BERT's forward pass over sentences laid end to end, with no padding anywhere."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import torch
import xxhash
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from bertgrams.encoder.int8 import Int8Linear
from bertgrams.hardware import FrozenLinear
from bertgrams.text.ragged import Ragged, run_starts

FAMILIES = {"bert", "distilbert", "roberta", "xlm-roberta", "camembert"}
# Checkpoint names to ours, applied in order.
_RENAMES = [
    (r"^(bert|distilbert|roberta)\.", ""),
    (r"^(encoder|transformer)\.layer\.", ""),
    (r"gamma$", "weight"),
    (r"beta$", "bias"),
    (r"attention\.(?:self\.)?([qkv])(?:uery|ey|alue|_lin)", r"\1"),
    (r"attention\.(output\.dense|out_lin)", "mix"),
    (r"attention\.output\.LayerNorm|sa_layer_norm", "mix_norm"),
    (r"intermediate\.dense|ffn\.lin1", "up"),
    (r"output\.dense|ffn\.lin2", "down"),
    (r"output\.LayerNorm|output_layer_norm", "down_norm"),
]


def is_supported(folder: Path, config: dict[str, Any]) -> bool:
    return (
        config.get("model_type") in FAMILIES
        and config.get("hidden_act", config.get("activation")) == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and (folder / "model.safetensors").is_file()
    )


def weights_sample(tensor: Tensor) -> bytes:
    """Enough of a weight to notice any retraining, in a form that no precision changes."""
    return tensor.detach().flatten()[::251].bfloat16().float().cpu().numpy().tobytes()


def _our_name(name: str) -> str:
    for pattern, replacement in _RENAMES:
        name = re.sub(pattern, replacement, name)
    return name


class PackedBert:
    """The first `depth` layers. Linear layers see one matrix; attention sees equal lengths."""

    def __init__(
        self,
        folder: Path,
        config: dict[str, Any],
        depth: int,
        device: torch.device,
        dtype: torch.dtype,
        int8: bool = False,
    ) -> None:
        self.device, self.dtype = device, dtype
        self.heads = config.get("num_attention_heads") or config["n_heads"]
        self.epsilon = config.get("layer_norm_eps", 1e-12)
        self.weights_hash = xxhash.xxh3_64()
        with safe_open(folder / "model.safetensors", "pt") as file:
            names = {_our_name(name): name for name in file.keys()}  # noqa: SIM118

            def read(name: str) -> Tensor:
                tensor = file.get_tensor(names[name])
                self.weights_hash.update(weights_sample(tensor))
                return tensor.to(device)

            def affine(*parts: str, dtype: torch.dtype = dtype) -> tuple[Tensor, Tensor]:
                weight, bias = (
                    torch.cat([read(f"{part}.{kind}") for part in parts]).to(dtype)
                    for kind in ("weight", "bias")
                )
                return weight, bias

            def linear(*parts: str) -> FrozenLinear | Int8Linear:
                if int8:
                    return Int8Linear(*affine(*parts), after_gelu=parts[0].endswith("down"))
                return FrozenLinear(*affine(*parts))

            self.words = read("embeddings.word_embeddings.weight")
            self.positions = read("embeddings.position_embeddings.weight").float()
            if config["model_type"] not in ("bert", "distilbert"):  # RoBERTa skips its first rows
                self.positions = self.positions[config.get("pad_token_id", 1) + 1 :]
            if (segments := "embeddings.token_type_embeddings.weight") in names:
                self.positions = self.positions + read(segments)[0]
            self.input_norm = affine("embeddings.LayerNorm", dtype=torch.float32)
            self.linears = [
                {"qkv": linear(f"{n}.q", f"{n}.k", f"{n}.v")}
                | {part: linear(f"{n}.{part}") for part in ("mix", "up", "down")}
                for n in range(depth)
            ]
            # Only the CPU's kernel takes fp32 weights with a bf16 input.
            norm_dtype = torch.float32 if device.type == "cpu" else dtype
            self.norms = [
                [affine(f"{n}.{part}_norm", dtype=norm_dtype) for part in ("mix", "down")]
                for n in range(depth)
            ]
        self.width, self.max_tokens = self.words.shape[1], len(self.positions)

    def _norm(self, x: Tensor, weights: tuple[Tensor, Tensor]) -> Tensor:
        return functional.layer_norm(x, (self.width,), *weights, self.epsilon)

    def _attend(self, qkv: Tensor, groups: list[tuple[int, int]]) -> Tensor:
        """[N, 3d] to [N, d], for consecutive groups of (sentences, tokens in each)."""
        results = []
        blocks = qkv.split([count * length for count, length in groups])
        for block, (count, length) in zip(blocks, groups, strict=True):
            q, k, v = block.view(count, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(q, k, v)  # [B, heads, T, d / heads]
            results.append(mixed.transpose(1, 2).reshape(-1, self.width))
        return torch.cat(results) if len(results) > 1 else results[0]

    def __call__(self, batch: Ragged, wanted: Tensor) -> Tensor:
        """[len(wanted), d] states of the wanted tokens; `batch` is sorted by length."""
        first = run_starts(batch.lengths)
        counts = np.diff(first, append=len(batch))
        groups = list(zip(counts.tolist(), batch.lengths[first].tolist(), strict=True))
        ids, position = (torch.from_numpy(a).to(self.device) for a in (batch.ids, batch.position))
        x = self.words.index_select(0, ids) + self.positions.index_select(0, position)
        x = self._norm(x, self.input_norm).to(self.dtype)  # [N, d]
        for linear, (mix_norm, down_norm) in zip(self.linears, self.norms, strict=True):
            mixed = self._attend(linear["qkv"](x), groups)
            if linear is self.linears[-1]:  # special tokens have given their keys and values
                x, mixed = x.index_select(0, wanted), mixed.index_select(0, wanted)
            x = self._norm(linear["mix"](mixed).add_(x), mix_norm)
            x = self._norm(linear["down"](linear["up"](x, gelu=True)).add_(x), down_norm)
        return x if self.linears else x.index_select(0, wanted)
