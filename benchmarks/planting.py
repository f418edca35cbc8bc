"""A chapter apart from the rest of its book, and seeded faults in that chapter's sentences."""

import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from bertgrams import Scorer
from bertgrams.text.sentences import split_sentences

EACH_KIND = 40
MODERN = """laptop smartphone website podcast microwave spreadsheet helicopter software database
password selfie download startup sneakers television motorway supermarket robot pizza email blog
laser satellite dashboard wifi app playlist hashtag freezer bikini teenager weekend tablet video
algorithm plastic airport server modem burger""".split()  # noqa: SIM905
_PAIRS = {"was": "were", "is": "are", "has": "have", "does": "do", "this": "these", "am": "is"}
DISAGREEING = {new: old for old, new in _PAIRS.items()} | _PAIRS


class Planted(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def split_book(path: Path) -> tuple[list[str], list[str]]:
    """The paragraphs of the chapter in the middle of the book, and all the others."""
    lines = [line for line in path.read_text("utf-8").splitlines() if line.strip()]
    starts = [n for n, line in enumerate(lines) if line.startswith("CHAPTER")]
    if not starts:  # stories, with titles alone
        titles = [
            n for n, line in enumerate(lines) if re.fullmatch(r"[A-Z\W][\w\W]{5,30}\w”?", line)
        ]
        starts = [n for n in titles if sum(map(len, lines[n : n + 12])) > 1500]
    first = max(n for n in starts if n <= len(lines) / 2)
    last = min(n for n in [*starts, len(lines)] if n > len(lines) / 2)
    return lines[first + 1 : last], lines[: first + 1] + lines[last:]


def book_index(path: Path, folder: Path) -> Path:
    """Of the book without that chapter. It is fitted once."""
    if not (index := folder / f"{path.stem}.index").exists():
        Scorer.fit(split_book(path)[1]).save(index)
    return index


def _misspelt(word: str, rng: random.Random) -> str:
    n = rng.randrange(1, len(word) - 1)
    middles = word[n + 1] + word[n], word[n + 1], word[n] + word[n : n + 2]
    return word[:n] + rng.choice([*middles, rng.choice("aeiou") + word[n + 1]]) + word[n + 2 :]


def plant(chapter: list[str], seed: int = 0) -> Iterator[Planted]:
    """Each fault is alone in a copy of its sentence."""
    rng = random.Random(seed)
    sentences = [own.text for text in chapter for own in split_sentences(text)]
    known = set(re.findall(r"\w+", " ".join(chapter).lower()))
    ways: dict[str, tuple[str, Callable[[str], str]]] = {
        "misspelt": (r"[a-z]{5,}", lambda word: _misspelt(word, rng)),
        "modern": (r"(?<=\bthe )[a-z]{3,}(?=[,.;]| of\b)", lambda word: rng.choice(MODERN)),
        "doubled": (r"[a-z]+", lambda word: f"{word} {word}"),
        "swapped": (r"[a-z]+ [a-z]+", lambda pair: " ".join(pair.split()[::-1])),
        "disagreeing": ("|".join(DISAGREEING), DISAGREEING.__getitem__),
    }
    for kind, (pattern, change) in ways.items():
        whole = re.compile(rf"(?<![\w'-])(?:{pattern})(?![\w'-])")
        places, count = [found for text in sentences for found in whole.finditer(text)], 0
        for found in rng.sample(places, len(places)):
            new, text, start = change(found[0]), found.string, found.start()
            if new != found[0] and not (kind == "misspelt" and new in known):
                yield Planted(
                    kind, text[:start] + new + text[found.end() :], start, start + len(new)
                )
                if (count := count + 1) == EACH_KIND:
                    break
