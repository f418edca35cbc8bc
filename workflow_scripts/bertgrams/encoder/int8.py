"""Linear layers that multiply 8-bit integers, at twice the rate of fp32 on any x86 with AVX2.

Each token has its own scale, so nothing is clipped, and no token depends on its batch.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from bertgrams.private_torch import gelu_in_place, integer_product

GELU_FLOOR = -0.17
# Only each channel's centre and spread are taken from these, and they vary little between texts.
SAMPLE_SENTENCES = [
    "It was late when the carriage stopped, and nobody came to the door.",
    '"Why not?" she asked. "You promised me, didn\'t you?"',
    "The committee shall publish its report (Article 12) by 30 June 2019.",
    "Take 250 mg twice daily; tell your doctor about any side effects.",
    "click Save, then restart the server lol",
    "Prices rose 4.5% in Brazil, the bank said on Monday.",
    "Great food, friendly staff and a lovely view!",
    "I think that we should try to understand how children learn to speak.",
    "Die Straße war leer, pero la música seguía.",
]


def channel_statistics(sample: Tensor) -> tuple[Tensor, Tensor]:
    """[d] centres and spreads. NumPy's sums do not depend on the number of threads."""
    values = sample.float().cpu().numpy()
    spread = values.std(0)
    spread = np.hypot(spread, np.median(spread) / 2) + 1e-6
    return torch.from_numpy(values.mean(0)), torch.from_numpy(spread)


def _integer_weights(weight: Tensor) -> tuple[Tensor, Tensor]:
    """[out, in] whole numbers and [out] steps. Without VNNI, a processor adds each two neighbouring
    products in 16 bits. So no two neighbours add up to more than 128, and every processor gives the
    exact sum."""
    pairs = weight[:, ::2] + weight[:, 1::2]
    steps = torch.maximum(weight.abs().amax(1), pairs.abs_().amax(1)).clamp_(min=1e-12) / 127
    return weight.div_(steps[:, None]).round_(), steps


class Int8Linear:
    """It takes its channels' scales from the first input that it is given."""

    def __init__(self, weight: Tensor, bias: Tensor, after_gelu: bool) -> None:
        self.weight, self.bias, self.after_gelu = weight, bias, after_gelu
        self.product: Callable[[Tensor], Tensor] | None = None

    def _quantise_weights(self, sample: Tensor) -> Callable[[Tensor], Tensor]:
        weight, (centre, spread) = self.weight, channel_statistics(sample)
        if self.after_gelu:  # sparse and above a floor, so all 256 levels go upwards from that
            origin, spread = torch.full_like(centre, GELU_FLOOR), torch.ones_like(centre)
        else:  # a few channels are far larger than the rest; the weights take half of that on
            sizes = np.einsum("oi,oi->i", weight.numpy(), weight.numpy()) ** 0.5 + 1e-6
            origin, spread = centre, (spread / torch.from_numpy(sizes)).sqrt()
        self.gain, self.shift = 1 / spread, -origin / spread
        whole, steps = _integer_weights(weight * spread)
        # The bias makes the result exact at the centre.
        exact, rounded = (
            torch.from_numpy(np.einsum("oi,i->o", matrix.numpy(), point.numpy()))
            for matrix, point in ((weight, centre), (whole, (centre - origin) / spread))
        )
        self.bias = self.bias + exact - steps * rounded
        del self.weight
        return integer_product(whole.to(torch.int8), steps, 0 if self.after_gelu else 128)

    def __call__(self, x: Tensor, gelu: bool = False) -> Tensor:
        """An input that is `after_gelu` is overwritten."""
        self.product = self.product or self._quantise_weights(x)
        # The half makes the conversion, which truncates, round.
        if self.after_gelu:
            step = (x.amax(1, keepdim=True) - GELU_FLOOR).clamp_(min=1e-6) / 255
            levels = x.mul_(1 / step).add_(0.5 - GELU_FLOOR / step)
        else:
            levels = torch.addcmul(self.shift, x, self.gain)
            step = levels.abs().amax(1, keepdim=True).clamp_(min=1e-6) / 127
            levels.mul_(1 / step).add_(128.5)
        y = self.product(torch.from_numpy(levels.numpy().astype(np.uint8)))  # torch's is slower
        torch.addcmul(self.bias, y, step, out=y)
        return gelu_in_place(y) if gelu else y
