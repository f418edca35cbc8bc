"""Finding, in English text, the sentences in which a connective joins two clauses."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bertgrams.readers.records import Record
from bertgrams.text.sentences import split_sentences

MAX_CHARACTERS = 400
_CONNECTIVE = re.compile(
    r"(?:, (?P<coordinating>and|or|but|so(?! that)|yet)|,? (?:even though|so that|now that|because"
    r"|although|(?<!as )though|while|whereas|unless)) "
)
_VERB = (
    r"(?:[a-z]{2,}[^e\W]ed|is|are|was|were|am|has|have|had|do|does|did|can|cannot|could|will|would"
    r"|shall|should|may|might|must|\w+n't|became|began|came|felt|fell|found|gave|got|went|held|kept"
    r"|knew|led|left|lost|made|met|ran|said|sat|saw|sent|spoke|stood|thought|told|took|won|wrote)\b"
)
_HAS_VERB = re.compile(rf"\b{_VERB}")
# A subject pronoun; or a short noun phrase and then its own verb, not a participle's ("made by").
_STARTS_CLAUSE = re.compile(
    rf"(?:I|he|she|we|they)\b|(?:it|you|there|this) (?:\w+ )?{_VERB}"
    r"|(?:the|an?|his|her|its|their|my|our|your|no|these|some|many|most|[A-Z][\w.]*) "
    rf"(?:(?!(?:who|whom|whose|which|that|where|when|to|of)\b)[\w'-]+ ){{0,4}}{_VERB}(?! by\b)"
)


class Clauses(NamedTuple):
    """Joined, the three give the sentence; the last two begin with any space before them."""

    first: str
    connective: str
    second: str


def _self_contained(clause: str) -> bool:
    """An open quotation or bracket would give a fake sentence away by its punctuation."""
    return clause.count('"') % 2 == 0 and clause.count("(") == clause.count(")")


def find_clauses(sentence: str) -> Clauses | None:
    for found in _CONNECTIVE.finditer(sentence):
        first, second = sentence[: found.start()], sentence[found.end() :]
        # In "wheat, barley, and the rye is...", what stands just before `and` is a list's item.
        before = first.rpartition(",")[2] if found["coordinating"] in ("and", "or") else first
        if (
            min(first.count(" "), second.count(" ")) >= 2
            and _HAS_VERB.search(before)
            and _STARTS_CLAUSE.match(second)
            and _self_contained(first)
            and _self_contained(second)
        ):
            return Clauses(first, found[0].rstrip(), f" {second}")
    return None


def mine_clauses(records: Iterable[Record], language: str) -> Iterator[Clauses]:
    for record in records:
        for sentence in split_sentences(record.text, language):
            if len(sentence.text) <= MAX_CHARACTERS and (clauses := find_clauses(sentence.text)):
                yield clauses
