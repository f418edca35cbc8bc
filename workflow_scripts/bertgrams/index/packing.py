"""Vectors in a byte a value: half the size of float16, and within 1% of their spread."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from bertgrams.encoder.int8 import SAMPLE_SENTENCES, channel_statistics
from bertgrams.encoder.model import Encoder

STEP_BYTES = 4


@dataclass
class Packing:
    """A row is d signed bytes and a float32 step: vector = centre + spread * step * bytes."""

    channels: np.ndarray  # [2, d] centres and spreads

    @classmethod
    def of(cls, encoder: Encoder) -> Packing | None:
        if not encoder.stores_int8:
            return None
        sample = encoder.embed(encoder.tokenizer.encode(SAMPLE_SENTENCES))
        return cls(torch.stack(channel_statistics(sample)).numpy())

    def pack(self, vectors: Tensor) -> np.ndarray:
        """[n, d + STEP_BYTES] int8"""
        centre, spread = torch.tensor(self.channels, device=vectors.device)
        levels = (vectors.float() - centre).div_(spread)
        steps = levels.abs().amax(1, keepdim=True).clamp_(min=1e-6) / 127
        whole = levels.div_(steps).round_().to(torch.int8)
        return torch.cat([whole, steps.view(torch.int8)], 1).cpu().numpy()

    def unpack(self, rows: Tensor) -> Tensor:
        """[n, d] float32"""
        centre, spread = torch.tensor(self.channels, device=rows.device)
        steps = rows[:, -STEP_BYTES:].flatten().clone().view(torch.float32)[:, None]
        levels = rows[:, :-STEP_BYTES].float().mul_(steps)
        return torch.addcmul(centre, levels, spread, out=levels)
