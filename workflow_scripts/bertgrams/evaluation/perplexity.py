"""Perplexity under a judge model, GPT-2 by default. It never enters a training signal."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.pytorch_utils import Conv1D

from bertgrams.errors import BertgramsError
from bertgrams.hardware import FrozenLinear, choose_device, choose_dtype, varied_attention
from bertgrams.hub import load_tokenizer, load_whole, model_folder
from bertgrams.progress import Progress
from bertgrams.text.ragged import Ragged, budgeted

TOKENS_PER_BATCH = {"cpu": 640, "cuda": 8192}
WORDS_PER_BLOCK = 4096  # of the output layer, so that logits stay in the cache


class _FastLinear(nn.Module):
    """Only the products are in low precision: GPT-2's residual stream has huge outliers."""

    def __init__(self, layer: nn.Linear | Conv1D, dtype: torch.dtype) -> None:
        super().__init__()
        weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
        bias = None if layer.bias is None else layer.bias.to(dtype)
        self.linear, self.dtype = FrozenLinear(weight.to(dtype), bias), dtype

    def forward(self, x: Tensor) -> Tensor:
        return self.linear(x.to(self.dtype)).float()


class Judge:
    @torch.no_grad()
    def __init__(
        self, name: str, revision: str | None = None, device: str = "auto", precision: str = "auto"
    ) -> None:
        folder, self.device = model_folder(name, revision), choose_device(device)
        self.dtype = choose_dtype(self.device, precision)
        self.tokenizer = load_tokenizer(folder)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if getattr(config, "activation_function", None) == "gelu_new":
            config.activation_function = "gelu_pytorch_tanh"  # the same formula, in one kernel
        model = load_whole(AutoModelForCausalLM, folder, config=config, dtype=torch.float32)
        model.to(self.device)
        self.context = min(getattr(config, "max_position_embeddings", 1024), 1024)
        self.start = self.tokenizer.bos_token_id
        self.start = self.tokenizer.eos_token_id if self.start is None else self.start
        if self.start is None:
            raise BertgramsError(
                f"the judge '{name}' has no start or end token to begin a text with; choose a "
                "causal language model, such as GPT-2"
            )
        # A softmax ignores a common offset, and GPT-2's is so large that bf16 would round away the
        # differences between logits. So centre the output layer first.
        head = model.get_output_embeddings()
        probe = torch.tensor([[self.start]], device=self.device)
        if not torch.allclose(model(probe).logits, head(model.base_model(probe)[0]), atol=1e-3):
            raise BertgramsError(f"the judge '{name}' scales or caps its logits; choose another")
        self.words = (head.weight - head.weight.mean(0)).to(self.dtype)
        bias = torch.zeros_like(head.weight[:, 0]) if head.bias is None else head.bias
        self.bias = bias.to(self.dtype)
        blocks = zip(
            self.words.split(WORDS_PER_BLOCK), self.bias.split(WORDS_PER_BLOCK), strict=True
        )
        self.head = [FrozenLinear(*block) for block in blocks]
        self.body = model.base_model
        for parent in list(self.body.modules()):
            for child_name, child in parent.named_children():
                if isinstance(child, nn.Linear | Conv1D):
                    setattr(parent, child_name, _FastLinear(child, self.dtype))

    @torch.no_grad()
    def _losses(self, batch: Ragged) -> np.ndarray:
        inputs = np.where(batch.position > 0, np.roll(batch.ids, 1), self.start)
        ids, real, targets = (
            torch.from_numpy(array).to(self.device)
            for array in (batch.padded(inputs), batch.padded(inputs >= 0), batch.ids)
        )
        # Padding comes after the text, where a causal model cannot see it.
        with varied_attention(self.device):
            output = self.body(ids.long(), attention_mask=torch.ones_like(ids), use_cache=False)
        states = output.last_hidden_state[real].to(self.dtype)
        total = torch.stack([block(states).float().logsumexp(1) for block in self.head]).logsumexp(
            0
        )
        chosen = (states.float() * self.words[targets]).sum(1) + self.bias[targets]
        return batch.sums((total - chosen).cpu().numpy())

    def losses(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each text's summed loss after a start token, and its number of tokens."""
        distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        encoded = self.tokenizer(
            list(distinct), add_special_tokens=False, split_special_tokens=True, verbose=False
        )
        whole = Ragged.of(encoded["input_ids"])
        windows, owner = whole.windows(self.context)
        losses, by_length = np.zeros(len(windows)), np.argsort(windows.lengths, kind="stable")
        progress = Progress("tokens judged", len(whole.ids))
        for rows in budgeted(
            windows.lengths[by_length], TOKENS_PER_BATCH.get(self.device.type, 640)
        ):
            batch = windows[by_length[rows]]
            losses[by_length[rows]] = self._losses(batch)
            progress.advance(len(batch.ids))
        order = [distinct[text] for text in texts]
        return np.bincount(owner, losses, len(whole))[order], whole.lengths[order]

    def perplexity(self, texts: Sequence[str]) -> float:
        """Token-weighted."""
        losses, tokens = self.losses(texts)
        return float(np.exp(losses.sum() / tokens.sum()))
