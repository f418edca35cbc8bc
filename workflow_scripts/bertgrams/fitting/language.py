"""Stopping a fit whose encoder does not know the corpus's language."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import py3langid
lazy import pycountry

from bertgrams.errors import BertgramsError

SAMPLES, SENTENCES_PER_SAMPLE = 30, 10
ENCODERS = {"de": "distilbert/distilbert-base-german-cased"}
MULTILINGUAL = "distilbert/distilbert-base-multilingual-cased"


def check_language(shuffled: Iterable[str], known: str | None) -> str | None:
    """The language that most of the sentences are in, if any. `known` is the encoder's."""
    sentences = list(islice(shuffled, SAMPLES * SENTENCES_PER_SAMPLE))
    samples = [" ".join(sentences[n::SAMPLES]) for n in range(min(SAMPLES, len(sentences)))]
    ((code, votes),) = Counter(py3langid.classify(text[:2000])[0] for text in samples).most_common(
        1
    )
    if votes <= len(samples) / 2:
        return None
    language = code != known and pycountry.languages.get(**{f"alpha_{len(code)}": code})
    if known and language and language.type != "S":  # ISO's special codes are for code and data
        raise BertgramsError(
            f"the corpus is in {language.name}, which the encoder does not know. Add `--encoder "
            f"{ENCODERS.get(code, MULTILINGUAL)} --language {code}` (the settings `encoder.name` "
            "and `reading.language`). An encoder that you name is always used."
        )
    return code
