"""Every use of torch's private operations. A torch that lacks one gets the plain path."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional

Linear = Callable[[Tensor, bool], Tensor]  # from the input, and whether GELU follows
_MISSING = AttributeError, RuntimeError, TypeError  # no such operation, or other arguments


def _aten(name: str, plain: Callable[..., Tensor]) -> Callable[..., Tensor]:
    return getattr(torch.ops.aten, name, plain)


gelu_in_place = _aten("gelu_", functional.gelu)
# From the gradient at a function's output, and that output, to the gradient at its input.
tanh_backward = _aten("tanh_backward", lambda grad, y: grad * (1 - y * y))
sigmoid_backward = _aten("sigmoid_backward", lambda grad, y: grad * y * (1 - y))


def _prepack(weight: Tensor, bias: Tensor | None) -> Linear:
    blocked = torch.ops.mkldnn._reorder_linear_weight(weight.contiguous(), 512)

    def linear(x: Tensor, gelu: bool) -> Tensor:
        kind, variant = ("gelu", "none") if gelu else ("none", "")
        return torch.ops.mkldnn._linear_pointwise(x, blocked, bias, kind, [], variant)

    return linear


@cache
def _can_prepack(dtype: torch.dtype) -> bool:
    x = torch.eye(2, dtype=dtype)
    try:
        return torch.allclose(_prepack(x, None)(x, True), functional.gelu(x), atol=0.01)
    except _MISSING:
        return False


def prepacked_linear(weight: Tensor, bias: Tensor | None) -> Linear | None:
    """A CPU layer with its [out, in] weight in oneDNN's blocked form, if torch can do that."""
    return _prepack(weight, bias) if _can_prepack(weight.dtype) else None


def integer_product(weight: Tensor, steps: Tensor, zero: int) -> Callable[[Tensor], Tensor]:
    """From uint8 x to (x - zero) @ weight.T * steps in fp32, for an int8 [out, in] weight."""
    blocked = torch.ops.onednn.qlinear_prepack(weight.contiguous(), [512, weight.shape[1]])
    rest = blocked, steps, torch.zeros(len(steps), dtype=torch.int32), None, 1.0, 0, torch.float32
    return lambda x: torch.ops.onednn.qlinear_pointwise(x, 1.0, zero, *rest, "none", [], "")


@cache
def has_integer_products() -> bool:
    """Whether this is an x86 on which they are exact, even for the largest weights that we use."""
    weight = torch.tensor([[127, 1, -127, -1] * 16, [64, 64, 127, -127] * 16] * 16).to(torch.int8)
    x = torch.tensor([[255] * 64, [255, 255, 255, 0] * 16] * 16).to(torch.uint8)
    try:
        found = integer_product(weight, torch.ones(len(weight)), 128)(x)
    except _MISSING:
        return False
    wide = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return wide and torch.equal(found, (x - 128.0) @ weight.float().T)
