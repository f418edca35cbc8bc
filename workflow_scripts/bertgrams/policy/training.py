"""What every training loop shares: the update, the record and the checkpoint."""

import math
import os
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bertgrams.errors import BertgramsError
from bertgrams.policy.decoding import sample
from bertgrams.policy.files import load_tensors, save_tensors
from bertgrams.policy.gru import Policy
from bertgrams.progress import log

SECONDS_BETWEEN_CHECKPOINTS = float(os.environ.get("BERTGRAMS_CHECKPOINT_SECONDS", 30))
SNAPSHOT_SAMPLES = 600
MAX_GRADIENT_NORM = 1.0


class Training:
    """All the state of a run. Randomness follows from the seed and the step, so a run that is
    resumed ends with the weights of one that was never stopped."""

    def __init__(
        self, policy: Policy, learning_rate: float, seed: int, checkpoint: Path | None
    ) -> None:
        self.policy, self.seed, self.checkpoint = policy, seed, checkpoint
        self.optimiser = torch.optim.Adam(policy.parameters(), learning_rate, fused=True)
        self.extras: dict[str, Tensor] = {}  # a loop's own tensors
        self.facts: dict[str, Any] = {"step": 0, "learning_rate": learning_rate}
        self.facts |= {"history": [], "snapshots": []}
        self._saved = time.monotonic()
        if checkpoint and checkpoint.exists():
            self.restore(checkpoint)
            log.info("resuming at step %d", self.step)

    @property
    def step(self) -> int:
        return self.facts["step"]

    def rng(self, purpose: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.step, purpose])

    def update(self, loss: Tensor) -> None:
        self.optimiser.zero_grad()
        loss.backward()
        gradients = [p.grad.flatten() for p in self.policy.parameters() if p.grad is not None]
        norm = torch.stack([gradient @ gradient for gradient in gradients]).sum().sqrt()
        if not math.isfinite((loss + norm).item()):
            raise BertgramsError(
                f"the loss or its gradient is NaN or infinite at step {self.step + 1}; lower the "
                "learning rate"
            )
        torch.nn.utils.clip_grads_with_norm_(self.policy.parameters(), MAX_GRADIENT_NORM, norm)
        self.optimiser.param_groups[0]["lr"] = self.facts["learning_rate"]
        self.optimiser.step()
        self.facts["step"] += 1

    @torch.no_grad()
    def snapshot(self) -> None:
        """Keep samples of the policy as it is, for the training curves."""
        samples = sample(self.policy, SNAPSHOT_SAMPLES, self.rng(1))
        entropy = self.policy(samples[:200]).entropy().mean().item()
        self.facts["snapshots"].append(
            {"step": self.step, "entropy": entropy, "samples": samples.tolist()}
        )

    def weights(self, prefix: str) -> dict[str, Tensor]:
        """The copy of the policy's parameters that `extras` holds under a prefix."""
        return {name: self.extras[f"{prefix}.{name}"] for name, _ in self.policy.named_parameters()}

    def keep_weights(self, prefix: str) -> None:
        self.extras |= {
            f"{prefix}.{n}": p.detach().clone() for n, p in self.policy.named_parameters()
        }

    def finish(self, step: int, weights: str | None) -> None:
        """End at `step`, with the weights kept under that prefix if one is given."""
        if weights:
            self.policy.load_state_dict(self.weights(weights), strict=False)
        self.facts["step"] = step
        self.facts["snapshots"] = [kept for kept in self.facts["snapshots"] if kept["step"] < step]
        self.snapshot()

    def save_if_due(self) -> None:
        if self.checkpoint and time.monotonic() - self._saved > SECONDS_BETWEEN_CHECKPOINTS:
            self.save(self.checkpoint)
            self._saved = time.monotonic()

    def save(self, path: Path) -> None:
        tensors = {f"policy/{name}": value for name, value in self.policy.state_dict().items()}
        tensors |= {f"extras/{name}": value for name, value in self.extras.items()}
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": value for name, value in state.items()}
        save_tensors(path, tensors, self.facts)

    def restore(self, path: Path) -> None:
        tensors, self.facts = load_tensors(path)
        groups: dict[str, dict[str, Tensor]] = {}
        for key, value in tensors.items():
            group, name = key.split("/")
            groups.setdefault(group, {})[name] = value.to(self.policy.device)
        self.policy.load_state_dict(groups.pop("policy"))
        self.extras = groups.pop("extras", {})
        state = {int(number): values for number, values in groups.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": state})
