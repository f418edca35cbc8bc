"""The other ways to answer each task, written with stock libraries.

A method is fitted on a task's texts, and returns a function from texts to `Scores`.
"""

import copy
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from sklearn.feature_extraction.text import TfidfVectorizer

MODELS = {
    "en": {
        "sentences": "sentence-transformers/all-MiniLM-L6-v2",
        "masked": "distilbert/distilroberta-base",
    },
    "de": {
        "sentences": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "masked": "distilbert/distilbert-base-german-cased",
    },
}
NEIGHBOURS = 5
MAX_TOKENS = 256
TUNING_BATCH, TUNING_RATE = 16, 1e-4  # for one epoch, with the rate falling to 0


class Scores(NamedTuple):
    """Higher is better."""

    text: float
    tokens: np.ndarray = np.empty((0, 3))  # start, end and score


Scoring = Callable[[list[str]], list[Scores]]


@cache
def _load(kind: str, name: str) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = getattr(transformers, kind).from_pretrained(name) if kind else None
    return transformers.AutoTokenizer.from_pretrained(name), model


def _batches(rows: list[list[int]], size: int) -> Iterator[tuple[list[int], Any, Any]]:
    """Places, padded ids and the mask of rows of about one length."""
    order = sorted(range(len(rows)), key=lambda n: len(rows[n]))
    for start in range(0, len(order), size):
        own = [torch.tensor(rows[n]) for n in order[start : start + size]]
        ids = torch.nn.utils.rnn.pad_sequence(own, batch_first=True)
        mask = torch.arange(ids.shape[1]) < torch.tensor([len(row) for row in own])[:, None]
        yield order[start : start + size], ids, mask


def _by_token(offsets: Any, values: Any) -> Scores:
    return Scores(float(np.mean(values)), np.column_stack([offsets, values]))


def _neighbours(embed: Callable[[list[str]], Any], corpus: Any) -> Scoring:
    def score(texts: list[str]) -> list[Scores]:
        cosines = embed(texts) @ corpus.T
        cosines = cosines if isinstance(cosines, np.ndarray) else cosines.toarray()
        return [*map(Scores, np.sort(cosines)[:, -NEIGHBOURS:].mean(1))]

    return score


def tfidf_neighbours(fit: list[str], language: str) -> Scoring:
    words = TfidfVectorizer(token_pattern=r"\w+|[^\w\s]", ngram_range=(1, 2), sublinear_tf=True)
    return _neighbours(words.transform, words.fit_transform(fit))


def minilm_embedder(language: str) -> Callable[[list[str]], np.ndarray]:
    tokenizer, model = _load("AutoModel", MODELS[language]["sentences"])

    @torch.no_grad()
    def embed(texts: list[str]) -> np.ndarray:
        rows = tokenizer(texts, truncation=True, max_length=MAX_TOKENS).input_ids
        vectors = torch.empty(len(rows), model.config.hidden_size)
        for places, ids, mask in _batches(rows, 32):
            vectors[places] = (model(ids, mask.long()).last_hidden_state * mask[..., None]).sum(1)
        return torch.nn.functional.normalize(vectors).numpy()

    return embed


def minilm_neighbours(fit: list[str], language: str) -> Scoring:
    embed = minilm_embedder(language)
    return _neighbours(embed, embed(fit))


def unigram_ratio(fit: list[str], language: str) -> Scoring:
    """The corpus's word pieces against a Zipf law on the order of the vocabulary."""
    tokenizer, _ = _load("", MODELS[language]["masked"])

    def encode(texts: list[str]) -> list[list[int]]:
        return tokenizer([f" {text}" for text in texts], add_special_tokens=False).input_ids

    general = 1 / (np.arange(len(tokenizer)) + 10.0)
    general /= general.sum()
    counts = np.bincount(np.concatenate(encode(fit)), minlength=len(general))
    unseen = np.count_nonzero(counts)  # Witten-Bell smoothing
    ratio = np.log((counts + unseen * general) / (counts.sum() + unseen) / general)
    return lambda texts: [Scores(ratio[ids].mean()) for ids in encode(texts)]


def _causal_rows(tokenizer: Any, texts: list[str]) -> tuple[list[list[int]], list[Any]]:
    found = tokenizer(texts, truncation=True, max_length=MAX_TOKENS, return_offsets_mapping=True)
    return [[tokenizer.bos_token_id, *ids] for ids in found.input_ids], found.offset_mapping


def _causal_losses(model: Any, ids: Any, mask: Any) -> Any:
    """[N] for the real tokens alone. Padding comes last, where a causal model cannot see it."""
    states = model.transformer(ids[:, :-1], use_cache=False).last_hidden_state[mask[:, 1:]]
    targets = ids[:, 1:][mask[:, 1:]]
    return torch.nn.functional.cross_entropy(model.lm_head(states), targets, reduction="none")


@torch.no_grad()
def log_probabilities(tokenizer: Any, model: Any, texts: list[str]) -> list[Scores]:
    (rows, offsets), found = _causal_rows(tokenizer, texts), {}
    for places, ids, mask in _batches(rows, 16):
        losses = _causal_losses(model, ids, mask).split([len(offsets[n]) for n in places])
        found |= {
            n: _by_token(offsets[n], -own.numpy()) for n, own in zip(places, losses, strict=True)
        }
    return [found[n] for n in range(len(texts))]


def causal_model() -> tuple[Any, Any]:
    return _load("AutoModelForCausalLM", "distilbert/distilgpt2")


def tuned_copy(texts: list[str]) -> Any:
    tokenizer, untuned = causal_model()
    tuned = copy.deepcopy(untuned)
    batches = [*_batches(_causal_rows(tokenizer, texts)[0], TUNING_BATCH)]
    optimiser = torch.optim.AdamW(tuned.parameters(), TUNING_RATE, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    for number in np.random.default_rng(0).permutation(len(batches)):
        _causal_losses(tuned, *batches[number][1:]).mean().backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return tuned


def tuned_ratio(fit: list[str], language: str) -> Scoring:
    """Mean log-probability under DistilGPT-2 tuned on the corpus, less that under the untuned."""
    (tokenizer, untuned), tuned = causal_model(), tuned_copy(fit)

    def score(texts: list[str]) -> list[Scores]:
        after, before = (log_probabilities(tokenizer, model, texts) for model in (tuned, untuned))
        return [Scores(a.text - b.text) for a, b in zip(after, before, strict=True)]

    return score


def gpt2(fit: list[str], language: str) -> Scoring:
    tokenizer, model = _load("AutoModelForCausalLM", "openai-community/gpt2")
    return lambda texts: log_probabilities(tokenizer, model, texts)


def pseudo_likelihood(fit: list[str], language: str) -> Scoring:
    """Each token's log-probability when it alone is masked (Salazar et al. 2020)."""
    tokenizer, model = _load("AutoModelForMaskedLM", MODELS[language]["masked"])

    @torch.no_grad()
    def score(text: str) -> Scores:
        found = tokenizer(text, truncation=True, max_length=MAX_TOKENS, return_offsets_mapping=True)
        ids = torch.tensor(found.input_ids)
        masked = torch.eye(len(ids), dtype=torch.bool)[1:-1]

        def only_masked(module: Any, inputs: Any, output: Any) -> None:  # spares the output layer
            output.last_hidden_state = output.last_hidden_state[masked]

        with model.base_model.register_forward_hook(only_masked):
            logits = model(torch.where(masked, tokenizer.mask_token_id, ids)).logits
        losses = torch.nn.functional.cross_entropy(logits, ids[1:-1], reduction="none")
        return _by_token(found.offset_mapping[1:-1], -losses.numpy())

    return lambda texts: [*map(cache(score), texts)]


def _by_word(value: Callable[[str], float], text: str) -> Scores:
    words = list(re.finditer(r"\w+|\S", text))
    return _by_token([word.span() for word in words], [value(word[0].lower()) for word in words])


def unseen_words(fit: list[str], language: str) -> Scoring:
    seen = Counter(re.findall(r"\w+|\S", " ".join(fit).lower()))
    return lambda texts: [_by_word(lambda word: word in seen, text) for text in texts]


def length(fit: list[str], language: str) -> Scoring:
    """Shorter is better: a text by its words, and a word by its letters."""
    found = lambda text: _by_word(lambda word: -len(word), text).tokens  # noqa: E731
    return lambda texts: [Scores(-len(found(text)), found(text)) for text in texts]


FORM_RIVALS = {"GPT-2": gpt2, "unseen words": unseen_words, "length": length}
RIVALS = {
    "domains": {
        "TF-IDF neighbours": tfidf_neighbours,
        "MiniLM neighbours": minilm_neighbours,
        "unigram log-ratio": unigram_ratio,
        "tuned DistilGPT-2": tuned_ratio,
    },
    "errors": FORM_RIVALS | {"pseudo-likelihood": pseudo_likelihood},
    "ratings": FORM_RIVALS | {"pseudo-likelihood": pseudo_likelihood},
    "corruptions": {},  # score_quality.py has their rivals
}
ENGLISH_ONLY = {"tuned DistilGPT-2", "GPT-2"}
