"""What 8-bit linear layers would do to an index's rewards and speed. It needs `torchao`.

Weights have a scale for each row and activations one for each token, so no score depends on its
batch. "Smoothed" first moves half of each input channel's range into the weights (SmoothQuant).
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from corruptions import aucs, corrupted
from torchao.quantization import Int8DynamicActivationInt8WeightConfig, quantize_

from bertgrams import Scorer
from bertgrams.policy.reranking import typicalities
from bertgrams.tables import write_csv

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("index")
parser.add_argument("-o", "--output", type=Path, default=Path("results/int8.csv"))
parser.add_argument("--sentences", type=int, default=400)
args = parser.parse_args()


class Int8Linear:
    """Stands in for a `FrozenLinear`, and takes the channels' ranges from its first input."""

    def __init__(self, exact, smoothed: bool) -> None:
        self.exact, self.smoothed, self.layer = exact, smoothed, None

    def __call__(self, x: torch.Tensor, gelu: bool = False) -> torch.Tensor:
        if self.layer is None:
            weight = (self.exact(torch.eye(x.shape[1])) - self.exact.bias).T
            ranges = (x.abs().amax(0) / weight.abs().amax(0)).sqrt().clamp(min=1e-3)
            self.scale = ranges if self.smoothed else torch.ones_like(ranges)
            self.layer = torch.nn.Linear(*weight.T.shape)
            self.layer.load_state_dict({"weight": weight * self.scale, "bias": self.exact.bias})
            quantize_(self.layer, Int8DynamicActivationInt8WeightConfig())
        y = self.layer(x / self.scale)
        return torch.nn.functional.gelu(y) if gelu else y


rows, exact = [], None
for name in ("fp32", "bf16", "int8", "int8, smoothed"):
    scorer = Scorer.load(args.index, "cpu", "bf16" if name == "bf16" else "fp32")
    for layer in scorer.encoder.model.linears if "int8" in name else []:
        layer.update({part: Int8Linear(own, "smoothed" in name) for part, own in layer.items()})
    held_out = scorer.tokenizer.encode(scorer.index.real)
    real = held_out[: args.sentences]
    scorer.measure_pieces(held_out[-30:])
    started, rewards = time.perf_counter(), scorer.measure_pieces(real).reward
    speed = len(real) / (time.perf_counter() - started)
    exact = rewards if exact is None else exact
    row = {"products": name, "sentences_per_second": speed}
    row["reward_error"] = np.abs(rewards - exact).mean()
    counts = scorer.index.centroids.word_totals(scorer.index.counts)
    spoilt = corrupted(real, counts, scorer.tokenizer.backend.token_to_id("."), seed=0)
    score = partial(typicalities, scorer)
    row |= aucs(score, score(real), {way: spoilt[way] for way in ("substitute", "swap", "splice")})
    rows.append(row)
    print(row, flush=True)
write_csv(args.output, rows)
