"""The device and number format to compute in, and the fastest linear layer for them."""

import torch
from torch import Tensor
from torch.nn import functional


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    return torch.device(name)


def choose_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """bf16 only where the hardware multiplies it natively: emulated, it is slower than fp32."""
    if precision != "auto":
        return {"bf16": torch.bfloat16, "fp32": torch.float32}[precision]
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


class FrozenLinear:
    """A linear layer for inference. On a CPU, oneDNN holds its weight ready in blocked form."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self.bias = bias
        self.prepacked = weight.device.type == "cpu" and torch.backends.mkldnn.is_available()
        self.weight = weight.contiguous()  # [out, in]
        if self.prepacked:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 512)

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        if self.prepacked:
            activation = ("gelu", [], "none") if gelu else ("none", [], "")
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, *activation)
        y = functional.linear(x, self.weight, self.bias)
        return functional.gelu(y) if gelu else y
