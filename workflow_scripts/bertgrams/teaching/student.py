"""The model that is taught: loading it, prompting it, and drawing its samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, GenerationConfig

from bertgrams.errors import BertgramsError
from bertgrams.hardware import choose_device, choose_dtype
from bertgrams.hub import load_tokenizer, load_whole
from bertgrams.progress import Progress
from bertgrams.text.chat import answer_start

SAMPLES_PER_BATCH = 100
TEMPLATE = {"enable_thinking": False}  # a short sample would be all reasoning


def plain_sampling(temperature: float) -> dict[str, Any]:
    """As in training, whatever the model's own settings."""
    unfiltered = {"top_k": 0, "top_p": 1.0, "repetition_penalty": 1.0}
    return {"do_sample": True, "temperature": temperature} | unfiltered


@dataclass
class Student:
    model: Any
    tokenizer: Any
    bf16: bool = False  # for the products; the weights stay in 32 bits

    @classmethod
    def load(cls, folder: Path, device: str, precision: str = "auto") -> Student:
        try:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        except ValueError as error:  # of an unknown kind, or one that brings its own code
            raise BertgramsError(f"the model cannot be loaded: {error}") from None
        if (
            any("MaskedLM" in name for name in config.architectures or [])
            or config.is_encoder_decoder
        ):
            raise BertgramsError(f"a {config.model_type} model does not write from left to right")
        tokenizer = load_tokenizer(folder, padding_side="left")
        if not tokenizer.eos_token:
            raise BertgramsError(f"{folder} has no token that ends a text")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        model = load_whole(AutoModelForCausalLM, folder, dtype=torch.float32)
        place = choose_device(device)
        return cls(model.to(place), tokenizer, choose_dtype(place, precision) == torch.bfloat16)

    def save(self, folder: Path) -> None:
        self.model.config.use_cache = True  # trainers turn it off
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @property
    def opening(self) -> str:
        """The prompt of a text that has none."""
        adds_its_own = bool(self.tokenizer("").input_ids)
        return "" if adds_its_own else self.tokenizer.bos_token or self.tokenizer.eos_token

    def prompt(self, text: str) -> Any:
        """As TRL takes it: a conversation for a chat model, and else a text to continue."""
        return [{"role": "user", "content": text}] if self.tokenizer.chat_template else text

    def ids(self, prompt: Any) -> list[int]:
        if isinstance(prompt, str):
            return self.tokenizer(prompt).input_ids
        return self.tokenizer.apply_chat_template(prompt, add_generation_prompt=True, **TEMPLATE)[
            "input_ids"
        ]

    @torch.no_grad()
    def write(
        self, prompts: Sequence[Any], tokens: int, seed: int, temperature: float = 1.0
    ) -> list[str]:
        """Plain samples, without their prompts or any reasoning."""
        torch.manual_seed(seed)
        limits = {"max_new_tokens": tokens, "pad_token_id": self.tokenizer.pad_token_id}
        config = GenerationConfig(use_cache=True, **limits, **plain_sampling(temperature))
        texts, progress = [], Progress("samples written", len(prompts))
        for start in range(0, len(prompts), SAMPLES_PER_BATCH):
            ids = [*map(self.ids, prompts[start : start + SAMPLES_PER_BATCH])]
            batch = self.tokenizer.pad({"input_ids": ids}, return_tensors="pt").to(
                self.model.device
            )
            with torch.autocast(self.model.device.type, torch.bfloat16, self.bf16):
                found = self.model.eval().generate(**batch, generation_config=config)
            found = found[:, batch.input_ids.shape[1] :]
            texts += self.tokenizer.batch_decode(found, skip_special_tokens=True)
            progress.advance(len(ids))
        return [text[answer_start(text) :].strip() for text in texts]
