"""The other side of `likeness`: the words and sentence vectors of text that is not the corpus."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import platformdirs

from bertgrams.encoder.spec import EncoderSpec
from bertgrams.errors import BertgramsError
from bertgrams.fitting.pool import seeded_key, sentence_batches
from bertgrams.hub import Unreachable, describe_model, model_fingerprint, model_folder
from bertgrams.locking import lock
from bertgrams.progress import log
from bertgrams.readers.records import Record
from bertgrams.storage import Arrays, fingerprint, map_arrays, read_json, write_arrays, write_json
lazy from bertgrams.fitting.writer import write_background
lazy from bertgrams.index.matching import pooled

if TYPE_CHECKING:
    from bertgrams.encoder.model import Encoder
    from bertgrams.settings import Background, Settings

VERSION = 1  # of what is cached; raise it when the cues, the writing or the measuring change
MAX_SENTENCES, MAX_TOKENS = 4000, 60_000  # that are embedded; the words of all are counted
MIN_SENTENCES = 20


def measure_background(encoder: Encoder, records: Iterable[Record], language: str) -> Arrays:
    counts, kept = np.zeros(encoder.tokenizer.size, np.int64), list[str]()
    for batch in sentence_batches(records, language, Counter()):
        texts = [text for text, _ in batch]
        counts += np.bincount(encoder.tokenizer.encode(texts).ids, minlength=len(counts))
        kept = heapq.nsmallest(MAX_SENTENCES, {*kept, *texts}, lambda t: seeded_key(t.encode(), 0))
    if len(kept) < MIN_SENTENCES:
        raise BertgramsError(
            f"the text to contrast with has {len(kept)} sentences; it needs {MIN_SENTENCES}"
        )
    pieces = encoder.tokenizer.encode(kept)
    pieces = pieces[: np.searchsorted(pieces.starts, MAX_TOKENS)]
    return {"counts": counts, "vectors": pooled(encoder.embed(pieces), pieces).astype(np.float16)}


def choose_writer(settings: Background, written_in: str | None) -> dict[str, Any] | None:
    """The model that writes this corpus's background, fetched if need be. It writes English."""
    if not settings.writer or written_in != "en":
        return None
    try:
        return describe_model(settings.writer) | {"content": model_fingerprint(settings.writer)}
    except Unreachable as error:  # a fit with a local encoder must work without a network
        log.warning(
            "%s This index's `likeness` will have no background text, and be weaker. Give some "
            "with --against, or fit in a new working folder once the model is there.",
            error,
        )
        return None


def _cached(key: Any, suffix: str, write: Callable[[Path], None]) -> Path:
    path = (
        platformdirs.user_cache_path("bertgrams")
        / "background"
        / f"{fingerprint([VERSION, key])}{suffix}"
    )
    if not path.exists():
        with lock(path.with_suffix(".lock")):
            if not path.exists():
                write(path)
    return path


def written_background(
    writer: dict[str, Any], samples: int, spec: EncoderSpec, encoder: Callable[[], Encoder]
) -> Arrays:
    """The text and its vectors are each made once, and kept in the user's cache."""

    def write(path: Path) -> None:
        write_json(
            path, write_background(model_folder(writer["name"], writer["revision"]), samples)
        )

    def measure(path: Path) -> None:
        texts = read_json(_cached([writer, samples], ".json", write))
        write_arrays(path, measure_background(encoder(), map(Record, texts), "en"))

    key = [writer, samples, asdict(spec), model_fingerprint(spec.name)]
    return map_arrays(_cached(key, ".safetensors", measure))


def make_background(
    against: Iterable[Record] | None,
    writer: dict[str, Any] | None,
    settings: Settings,
    spec: EncoderSpec,
    encoder: Callable[[], Encoder],
    path: Path,
) -> None:
    """From the user's text, or else the writer's, or else none."""
    if against is not None:
        arrays = measure_background(encoder(), against, settings.reading.language)
        about = f"against {arrays['counts'].sum():,} tokens of given text"
    elif writer:
        arrays = written_background(writer, settings.background.samples, spec, encoder)
        about = f"against text by {Path(writer['name']).name}"
    else:
        arrays = {"counts": np.zeros(1, np.int64), "vectors": np.empty((0, 1), np.float16)}
        about = "against word frequencies alone; `--against` gives it a background"
    write_arrays(path, arrays | {"about": np.frombuffer(about.encode(), np.uint8)})
