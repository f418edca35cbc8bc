"""The peers that have no package: each job as a plain fp32 loop over stock parts."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from bertgrams import Scorer
from bertgrams.policy.gru import Policy
from bertgrams.text.ragged import Ragged

BATCH = 64


class StockEncoder:
    def __init__(self, folder: Path, depth: int, device: torch.device) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModel.from_pretrained(folder, num_hidden_layers=depth).to(device)

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> None:
        for start in range(0, len(texts), BATCH):
            inputs = self.tokenizer(texts[start : start + BATCH], padding=True, return_tensors="pt")
            self.model(**inputs.to(self.model.device)).last_hidden_state.cpu()

    @torch.no_grad()
    def pieces(self, sentences: list[list[int]]) -> torch.Tensor:
        framed = [[self.tokenizer.cls_token_id, *s, self.tokenizer.sep_token_id] for s in sentences]
        inputs = self.tokenizer.pad({"input_ids": framed}, return_tensors="pt")
        return self.model(**inputs.to(self.model.device)).last_hidden_state[:, 1:].cpu()


class _States(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model(ids, attention_mask=mask).last_hidden_state


def onnx_encoders(stock: StockEncoder, folder: Path) -> dict[str, Callable]:
    """The same layers as exported and quantised by ONNX Runtime's own tools, padded by length."""
    import onnxruntime
    from onnxruntime.quantization import quantize_dynamic

    paths = {name: str(folder / f"{name}.onnx") for name in ("fp32", "int8")}
    example = stock.tokenizer(["One.", "And two more."], padding=True, return_tensors="pt")
    inputs, axes = ["ids", "mask"], {0: "texts", 1: "tokens"}
    named = {"input_names": inputs, "dynamic_axes": dict.fromkeys(inputs, axes), "dynamo": False}
    model = _States(stock.model.cpu()).eval()
    torch.onnx.export(model, (example.input_ids, example.attention_mask), paths["fp32"], **named)
    quantize_dynamic(paths["fp32"], paths["int8"], ["MatMul"], per_channel=True, reduce_range=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # others take turns

    def embed(session: onnxruntime.InferenceSession, texts: list[str]) -> list[torch.Tensor]:
        rows, found = sorted(stock.tokenizer(texts).input_ids, key=len), []
        for start in range(0, len(rows), BATCH // 2):
            batch = stock.tokenizer.pad(
                {"input_ids": rows[start : start + BATCH // 2]}, return_tensors="np"
            )
            found += session.run(None, {"ids": batch.input_ids, "mask": batch.attention_mask})
        return [*map(torch.from_numpy, found)]

    return {
        name: partial(embed, onnxruntime.InferenceSession(path, options))
        for name, path in paths.items()
    }


class StockJudge:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)
        self.tokenizer.pad_token = self.tokenizer.bos_token
        self.model = AutoModelForCausalLM.from_pretrained(folder).to(device)

    @torch.no_grad()
    def __call__(self, texts: list[str]) -> float:
        total = count = 0
        for start in range(0, len(texts), BATCH):
            batch = [self.tokenizer.bos_token + text for text in texts[start : start + BATCH]]
            inputs = self.tokenizer(batch, padding=True, return_tensors="pt").to(self.model.device)
            labels = inputs.input_ids.masked_fill(inputs.attention_mask == 0, -100)
            tokens = int(inputs.attention_mask.sum()) - len(batch)
            total = total + self.model(**inputs, labels=labels).loss.item() * tokens
            count = count + tokens
        return float(np.exp(total / count))


def _unroll(
    policy: Policy, lengths: torch.Tensor, targets: torch.Tensor | None
) -> tuple[torch.Tensor, ...]:
    """[B, T] words, their log-probabilities and the entropies; sampled without `targets`."""
    state, word, steps = None, torch.full_like(lengths, policy.size), []
    for t in range(int(lengths.max())):
        state = policy.cell(
            policy.words(word) + policy.remaining((lengths - t).clamp(0, 64)), state
        )
        common = policy.head(state).log_softmax(1)
        rare = policy.tail(policy.narrow(state)).log_softmax(1)
        log_probs = torch.cat([common[:, :-1], common[:, -1:] + rare], dim=1)
        word = torch.multinomial(log_probs.exp(), 1)[:, 0] if targets is None else targets[:, t]
        chosen = log_probs.gather(1, word[:, None])[:, 0]
        entropy = -(log_probs.exp() * log_probs).sum(1) if targets is None else chosen
        steps.append((word, chosen * (t < lengths), entropy * (t < lengths)))
    return tuple(torch.stack(column, dim=1) for column in zip(*steps, strict=True))


def _update(policy: Policy, optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
    optimiser.step()


def pretraining_step(policy: Policy, optimiser: torch.optim.Optimizer, batch: Ragged) -> None:
    lengths, words = (
        torch.tensor(a, device=policy.device)
        for a in (batch.lengths, batch.padded(policy.words_of(batch.ids)))
    )
    _update(policy, optimiser, -_unroll(policy, lengths, words)[1].sum() / lengths.sum())


def _ngrams(pieces: list[int], n: int) -> Counter:
    return Counter(tuple(pieces[at : at + n]) for at in range(len(pieces) - n + 1))


class PlainReinforce:
    def __init__(self, scorer: Scorer, encoder: StockEncoder, corpus: Ragged) -> None:
        self.index, self.encoder, self.limits = scorer.index, encoder, Counter()
        for pieces in corpus.tolist():
            for n in range(1, 5):
                for gram, count in _ngrams(pieces, n).items():
                    self.limits[gram] = max(self.limits[gram], count)

    def _bleu(self, pieces: list[int]) -> float:
        product, misses = 1.0, 0
        for n in range(1, 5):
            matches = sum(
                min(count, self.limits[gram]) for gram, count in _ngrams(pieces, n).items()
            )
            misses += not matches
            product *= (matches or 0.5**misses) / max(len(pieces) - n + 1, 1)
        return product**0.25 if pieces else 0.0

    def step(self, policy: Policy, optimiser: torch.optim.Optimizer, lengths: np.ndarray) -> None:
        words, log_probs, entropies = _unroll(
            policy, torch.tensor(lengths, device=policy.device), None
        )
        sentences, table = policy.sentences(words, lengths).tolist(), self.index.centroids
        vectors, rewards = self.encoder.pieces(sentences), torch.zeros(words.shape)
        for row, pieces in enumerate(sentences):
            prefixes = [self._bleu(pieces[:t]) for t in range(len(pieces) + 1)]
            for t, piece in enumerate(pieces):
                own = table.take(table.starts[piece] + torch.arange(table.sizes[piece]))
                kernels = (own - vectors[row, t]).square().sum(1).mul(-self.index.gamma).exp()
                kernel = kernels.max() if len(own) else 0
                rewards[row, t] = 0.75 * (prefixes[t + 1] - prefixes[t]) + 0.25 * kernel / len(
                    pieces
                )
        returns = rewards.flip(1).cumsum(1).flip(1).to(policy.device)
        advantages = returns - returns.sum(0) / (log_probs != 0).sum(0).clamp(min=1)
        damping = torch.arange(1, words.shape[1] + 1, device=policy.device) ** -0.75
        _update(
            policy,
            optimiser,
            -(advantages * log_probs + 0.0065 * damping * entropies).sum() / len(lengths),
        )
