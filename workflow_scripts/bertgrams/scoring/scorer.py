"""The library's front door: fit, save, load and score."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bertgrams.encoder.model import Encoder
from bertgrams.encoder.probe import check_probe
from bertgrams.encoder.spec import EncoderSpec
from bertgrams.errors import BertgramsError
from bertgrams.hardware import available_device
from bertgrams.hub import describe_model
from bertgrams.index.parts import Index
from bertgrams.scoring.explanation import Evidence, find_evidence
from bertgrams.scoring.findings import Finder, Finding
from bertgrams.scoring.measuring import Measurer
from bertgrams.scoring.results import Measured, TextScore, TokenMeasures, TokenScore
from bertgrams.text.batches import text_batches, tokenise
from bertgrams.text.ragged import Ragged, budgeted
lazy from bertgrams.fitting.in_process import fit_index
lazy from bertgrams.settings import fit_overlay, load_settings
lazy from bertgrams.shipped import read_preset

TOKENS_PER_STEP = 32_768


class Scorer:
    """Says how much a text reads like a corpus. One scorer may serve many threads."""

    def __init__(self, index: Index, encoder: Encoder) -> None:
        check_probe(encoder, index.calibration)
        self.index, self.encoder, self.tokenizer = index, encoder, encoder.tokenizer
        self.language: str = index.manifest["corpus"]["language"]
        self.measurer = Measurer(index, encoder)

    @classmethod
    def fit(
        cls,
        texts: Iterable[str],
        held_out: Iterable[str] | None = None,
        layer: int | str | None = None,
        k: int | None = None,
        gamma: float | str | None = None,
        encoder: str | os.PathLike[str] | None = None,
        against: Iterable[str] | None = None,
        **settings: Any,
    ) -> Scorer:
        """Fit on sentences, paragraphs or documents, as `bertgrams fit` does.

        Without `held_out`, the scores are calibrated on `texts`. `against` is other text, for
        `likeness` to contrast them with. Other keywords are sections of `config.yaml`,
        such as `sample={"max_sentences": 50_000}` or `device="cpu"`.
        """
        chosen = load_settings(read_preset("fit"), settings, fit_overlay(encoder, layer, k, gamma))
        with tempfile.TemporaryDirectory(prefix="bertgrams-", ignore_cleanup_errors=True) as folder:
            model = fit_index(texts, held_out, against, chosen, Path(folder))
            made = Index.open(Path(folder))
        return cls(Index(made.manifest, made.parts), model)  # mapped files outlive their names

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        device: str = "auto",
        precision: str = "auto",
        encoder: str | os.PathLike[str] | None = None,
    ) -> Scorer:
        """Open an index. `encoder` says where its model is now, if that has moved."""
        index = Index.open(Path(path).expanduser())
        spec = EncoderSpec(**index.manifest["encoder"])
        if encoder is not None:
            spec = replace(spec, name=os.fspath(encoder), revision=None)
        scorer = cls(index, Encoder(spec, device, precision))
        if encoder is not None:  # so that `save` keeps the new place
            index.manifest["encoder"] |= describe_model(spec.name)
        return scorer

    def __reduce__(self) -> tuple[Any, ...]:
        """A loaded scorer pickles as its folder, and a fitted one whole. The bytes depend on the
        index alone, so caches that hash them, as `datasets.map` does, keep working."""
        # Not a Path, whose pickle depends on how it was put together.
        content = (self.index.folder and str(self.index.folder)) or {
            name: part.tobytes() for name, part in self.index.parts.items()
        }
        precision = "fp32" if self.encoder.precision == "fp32" else self.encoder.asked_precision
        return _unpickle, (
            json.dumps(self.index.manifest),
            content,
            str(self.encoder.device),
            precision,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index to a new folder, or over another index."""
        self.index.save(Path(path).expanduser())

    def score(self, texts: str | Iterable[str]) -> list[TextScore]:
        """One result for each text, in order. A single string is one text."""
        return list(self.stream(texts))

    def stream(self, texts: str | Iterable[str]) -> Iterator[TextScore]:
        """As `score`, but reading and yielding a batch at a time."""
        for batch in text_batches(texts):
            yield from self._results(batch, self.measure(batch))

    def evidence(self, result: TextScore) -> list[Evidence | None]:
        """For each token, the corpus sentence nearest to its BERT-gram, cut around the word."""
        return find_evidence(
            self.index, self.tokenizer, [token.bertgram for token in result.tokens]
        )

    def findings(self, result: TextScore, alarms: float = 1.0) -> list[Finding]:
        """The words and phrases that look out of place, in the order of the text. Sound text gets
        about `alarms` of them in 100 words, so raise that to find more."""
        return self._finder.find(result, alarms)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self)

    def measure(self, texts: Sequence[str]) -> Measured:
        rules = self.index.manifest["normalisation"]
        pieces, sentences, spans = tokenise(texts, self.tokenizer, self.language, rules)
        return Measured(pieces, sentences, spans, self.measure_pieces(pieces))

    def measure_pieces(self, pieces: Ragged) -> TokenMeasures:
        """Measure sentences that are already word pieces. Repeated ones are encoded once."""
        if len(pieces) <= 1 and len(pieces.ids) <= TOKENS_PER_STEP:
            return self.measurer.measure(pieces)
        distinct, rows = pieces.distinct()
        parts, _ = distinct.windows(TOKENS_PER_STEP)
        steps = [*budgeted(parts.lengths, TOKENS_PER_STEP)] or [slice(0)]
        found = [self.measurer.measure(parts[step]) for step in steps]
        tokens = distinct.tokens_of(rows)
        return TokenMeasures(*(np.concatenate(c)[tokens] for c in zip(*found, strict=True)))

    def summarise(self, measured: Measured) -> dict[str, np.ndarray]:
        """Each text's scores. Sentences weigh as much as they have tokens."""
        pieces, texts, tokens = measured.pieces, measured.by_text, measured.tokens
        scores = {"reward": texts.means(tokens.reward)}
        if self.index.ngrams:
            scores["bleu"] = texts.means(self.index.ngrams.score(pieces)[pieces.sentence])
        return scores | self.measurer.of_texts(tokens, pieces, measured.sentences)

    def _results(self, texts: Sequence[str], measured: Measured) -> Iterator[TextScore]:
        rows, reward, *_ = measured.tokens
        each = {"likeness": np.full(len(rows), None)} | self.measurer.of_tokens(measured.tokens)
        columns = (
            *measured.spans.T,
            reward,
            each["typicality"],
            rows < 0,
            rows,
            each["fluency"],
            each["likeness"],
        )
        tokens = list(zip(*(column.tolist() for column in columns), strict=True))
        scores = dict.fromkeys(("likeness", "bleu"), np.full(len(texts), None)) | self.summarise(
            measured
        )
        sizes, values = measured.by_text, {name: own.tolist() for name, own in scores.items()}
        for n, (text, start, length) in enumerate(
            zip(texts, sizes.starts.tolist(), sizes.lengths.tolist(), strict=True)
        ):
            own = [TokenScore(text[t[0] : t[1]], *t) for t in tokens[start : start + length]]
            yield TextScore(
                text, tokens=own, **{name: column[n] for name, column in values.items()}
            )


def _unpickle(
    described: str, content: str | dict[str, bytes], device: str, precision: str
) -> Scorer:
    manifest = json.loads(described)
    if not isinstance(content, str):
        index = Index(
            manifest, {name: np.frombuffer(data, np.uint8).copy() for name, data in content.items()}
        )
    elif (index := Index.open(Path(content))).manifest["files"] != manifest["files"]:
        raise BertgramsError(f"{content} has been replaced since this scorer was pickled")
    index.manifest = manifest
    return Scorer(
        index, Encoder(EncoderSpec(**manifest["encoder"]), available_device(device), precision)
    )
