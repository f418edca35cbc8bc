"""TRL's GRPO with an advantage for each token."""

import copy
import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from trl import GRPOConfig, GRPOTrainer

from bertgrams.scoring.prices import SamplePrices
from bertgrams.scoring.scorer import Scorer
from bertgrams.shipped import read_defaults
from bertgrams.teaching.credit import advantages, token_rewards, written

DEFAULTS = read_defaults()["teach"]
PRICES_FILE = "bertgrams_prices.safetensors"


def _skip_padding(module: nn.Module, args: tuple, named: dict[str, Any]) -> tuple[tuple, dict]:
    if named.get("position_ids") is None and named.get("attention_mask") is not None:
        named["position_ids"] = (named["attention_mask"].cumsum(1) - 1).clamp(min=0)
    return args, named


def count_positions_as_in_sampling(model: Any) -> None:
    """TRL pads prompts on the left, and gives no positions. A model that has learnt each position,
    as GPT-2 has, would be trained on other probabilities than those that it sampled from."""
    for module in model.modules() if model else []:
        if isinstance(getattr(module, "wpe", None), nn.Embedding):
            module.register_forward_pre_hook(_skip_padding, with_kwargs=True)


class TokenGRPOTrainer(GRPOTrainer):
    """Each token is credited with the `guarded` reward of its own characters, and of the next few.

    The advantages from any `reward_funcs` are added to those. `kl_weight` stands in where
    `args.beta` is TRL's default of 0, and `price_rate` sets the charge on overused n-grams. With
    `with_prompt`, a plain prompt is read as the start of its completion. The rest is TRL's.
    """

    def __init__(
        self,
        model: Any,
        index: Scorer | str | os.PathLike[str],
        args: GRPOConfig | None = None,
        train_dataset: Any = None,
        *,
        reward_funcs: Any = (),
        kl_weight: float = DEFAULTS["kl_weight"],
        price_rate: float = DEFAULTS["price_rate"],
        with_prompt: bool = False,
        **options: Any,
    ) -> None:
        others = list(reward_funcs) if isinstance(reward_funcs, list | tuple) else [reward_funcs]
        args = copy.copy(args or GRPOConfig())
        args.beta = args.beta or kl_weight
        args.reward_weights = [*(args.reward_weights or [1.0] * len(others)), 0.0]  # ours is logged
        if (given := options.get("reward_processing_classes")) is not None:
            options["reward_processing_classes"] = [
                *(given if isinstance(given, list) else [given]),
                None,
            ]
        super().__init__(model, [*others, self.bertgrams_guarded], args, train_dataset, **options)
        for own in (self.model, self.ref_model):
            count_positions_as_in_sampling(own)
        device = str(self.accelerator.device)
        self.scorer = index if isinstance(index, Scorer) else Scorer.load(index, device)
        self.with_prompt, self.price_state = with_prompt, dict[str, Tensor]()
        self.prices = SamplePrices(self.scorer.index, price_rate, self.price_state)

    def bertgrams_guarded(self, prompts: list, completion_ids: list, **_: Any) -> list[float]:
        tokenizer = getattr(self.processing_class, "tokenizer", self.processing_class)
        completions = [written(tokenizer, ids) for ids in completion_ids]
        leads = [own if self.with_prompt and isinstance(own, str) else "" for own in prompts]
        prices = self.prices if self.model.training else None
        self._token_rewards, texts = token_rewards(self.scorer, prices, completions, leads)
        return texts.tolist()

    def credit(self, rewards: list[np.ndarray]) -> np.ndarray:
        """[completions, tokens] advantages."""
        return advantages(rewards)

    def _generate(self, prompts: list) -> Any:
        with self.accelerator.autocast():  # else the weights are cast again for every token
            return super()._generate(prompts)

    def _generate_and_score_completions(self, inputs: list) -> dict[str, Any]:
        batch = super()._generate_and_score_completions(inputs)
        ours = torch.from_numpy(self.credit(self._token_rewards)).to(batch["advantages"])
        ours = nn.functional.pad(ours, (0, batch["completion_ids"].shape[1] - ours.shape[1]))
        return batch | {"advantages": ours + batch["advantages"][:, None]}

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Tensor:
        width = inputs["completion_ids"].shape[1]  # TRL trims each micro-batch
        return super()._compute_loss(
            model, inputs | {"advantages": inputs["advantages"][:, :width]}
        )

    def _send_telemetry(self) -> None:
        """TRL would tell the hub about the model and the machine."""

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        super()._save_optimizer_and_scheduler(output_dir)
        if self.args.should_save:
            save_file(self.price_state, Path(output_dir, PRICES_FILE))

    def _load_optimizer_and_scheduler(self, checkpoint: str | None) -> None:
        super()._load_optimizer_and_scheduler(checkpoint)
        if checkpoint and Path(checkpoint, PRICES_FILE).exists():
            for name, values in load_file(Path(checkpoint, PRICES_FILE)).items():
                self.price_state[name].copy_(values)
