"""The device and number format to compute in, and the operations that are fastest in them."""

import os
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from bertgrams.errors import BertgramsError
from bertgrams.private_torch import gelu_in_place, prepacked_linear

_IMPORTED_BY = os.getpid()


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise BertgramsError(f"device: '{name}' was asked for, but torch sees no GPU")
    try:
        return torch.device(name)
    except RuntimeError:
        raise BertgramsError(f"device must be auto, cpu or cuda, not '{name}'") from None


def one_thread_if_forked() -> None:
    """A fork that uses its parent's thread pool hangs, as under `datasets.map(num_proc=2)`."""
    if os.getpid() != _IMPORTED_BY:
        torch.set_num_threads(1)


def available_device(name: str) -> str:
    """For workers, which often see no GPU though their parent does."""
    return "cpu" if name.startswith("cuda") and not torch.cuda.is_available() else name


def _cpu_has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))


def choose_dtype(device: torch.device, precision: str = "auto") -> torch.dtype:
    """bf16 only where the hardware multiplies it natively: emulated, it is slower than fp32.
    `int8` is for the encoder alone, so here it is `auto`."""
    if precision not in ("auto", "int8", "bf16", "fp32"):
        raise BertgramsError(f"precision must be auto, int8, bf16 or fp32, not '{precision}'")
    if precision in ("bf16", "fp32"):
        return {"bf16": torch.bfloat16, "fp32": torch.float32}[precision]
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and _cpu_has("avx512_bf16")
    return torch.bfloat16 if native else torch.float32


def int8_is_fastest(device: torch.device) -> bool:
    """Eight-bit products have twice the rate of any others. With AMX, though, products are so cheap
    that converting their inputs would be most of the work."""
    return device.type == "cpu" and not _cpu_has("amx_tile")


def varied_attention(device: torch.device) -> AbstractContextManager:
    """For batches of ever-changing shapes. cuDNN's attention would plan again for each."""
    others = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    return sdpa_kernel(others) if device.type == "cuda" else nullcontext()


def draw(probabilities: Tensor, generator: torch.Generator) -> Tensor:
    """One column from each row. `torch.multinomial` draws a random number for every cell."""
    running = probabilities.cumsum(1)
    point = 1 - torch.rand(len(running), 1, generator=generator, device=running.device)
    return torch.searchsorted(running, point * running[:, -1:]).squeeze(1)


class FrozenLinear:
    """A linear layer for inference, with its weight held in the form that multiplies fastest.

    With AVX-512 that is oneDNN's blocked form. Without it, torch's own product is a sixth faster.
    """

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        wide = weight.device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
        self.prepacked = prepacked_linear(weight, bias) if wide else None
        if not self.prepacked:  # `weight` is [out, in]
            self.weight, self.bias = weight.T.contiguous().T, bias

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        if self.prepacked:
            return self.prepacked(x, gelu)
        y = functional.linear(x, self.weight, self.bias)
        return gelu_in_place(y) if gelu else y
