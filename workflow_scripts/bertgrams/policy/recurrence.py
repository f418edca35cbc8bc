"""A GRU over packed sentences, with back-propagation through time written out.

Autograd would form the recurrent weight's gradient once a position. Here it is one product.
"""

from typing import Any

import torch
from torch import Tensor

from bertgrams.private_torch import sigmoid_backward, tanh_backward


def gru_step(x: Tensor, h: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor, ...]:
    """One step of `nn.GRUCell`. `x` is [B, 3H], already projected; products use weight's dtype."""
    size = h.shape[1]
    from_h = torch.mm(h.to(weight.dtype), weight.T).float().add_(bias)
    gates = from_h[:, : 2 * size].add(x[:, : 2 * size]).sigmoid_()  # reset and update
    recalled = from_h[:, 2 * size :]
    candidate = torch.addcmul(x[:, 2 * size :], gates[:, :size], recalled).tanh_()
    return torch.lerp(candidate, h, gates[:, size:]), gates, candidate, recalled


class PackedGRU(torch.autograd.Function):
    """Rows are position-major: `sizes[t]` sentences are still running at position t."""

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, sizes: list[int], dtype: torch.dtype
    ) -> Tensor:
        ctx.weight, ctx.sizes, ctx.steps, states = weight.to(dtype), sizes, [], []
        h = x.new_zeros(sizes[0], weight.shape[1])
        for step in x.split(sizes):
            before = h[: len(step)]
            h, *kept = gru_step(step, before, ctx.weight, bias)
            states.append(h)
            ctx.steps.append((before, *kept))
        return torch.cat(states)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        weight, size = ctx.weight, ctx.weight.shape[1]
        to_x = grads[0].new_empty(len(grads[0]), 3 * size)  # [N, 3H]
        to_h = torch.empty_like(to_x, dtype=weight.dtype)
        carried = grads[0].new_zeros(ctx.sizes[0], size)
        blocks = (tensor.split(ctx.sizes) for tensor in (grads[0], to_x, to_h))
        for kept, grad, dx, dh in reversed(list(zip(ctx.steps, *blocks, strict=True))):
            before, gates, candidate, recalled = kept
            grad = grad + carried[: len(grad)]
            through = grad * gates[:, size:]
            inner = tanh_backward(grad - through, candidate)
            torch.mul(inner, recalled, out=dx[:, :size])
            torch.mul(grad, before - candidate, out=dx[:, size : 2 * size])
            dx[:, : 2 * size] = sigmoid_backward(dx[:, : 2 * size], gates)
            dx[:, 2 * size :] = inner
            dh[:, : 2 * size] = dx[:, : 2 * size]
            dh[:, 2 * size :] = inner * gates[:, :size]
            carried[: len(grad)] = through.add_(dh @ weight)
        befores = torch.cat([kept[0] for kept in ctx.steps]).to(weight.dtype)
        return to_x, (to_h.T @ befores).float(), to_h.sum(0, dtype=torch.float32), None, None
