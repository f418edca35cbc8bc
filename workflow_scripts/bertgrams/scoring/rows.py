"""Scoring the rows of files: one result for each, pointing into the row as it was given."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bertgrams.readers.records import Record
from bertgrams.scoring.results import TextScore

if TYPE_CHECKING:
    from bertgrams.scoring.findings import Finding
    from bertgrams.scoring.scorer import Scorer


def as_given(result: TextScore, record: Record) -> TextScore:
    if not record.marked_up:
        return result
    text, prose = record.marked_up
    spans = prose.original_spans(np.array([(token.start, token.end) for token in result.tokens]))
    moved = zip(result.tokens, spans.tolist(), strict=True)
    tokens = [token._replace(text=text[a:b], start=a, end=b) for token, (a, b) in moved]
    return replace(result, text=text, tokens=tokens)


def finding_as_given(finding: Finding, record: Record) -> Finding:
    if not record.marked_up:
        return finding
    text, prose = record.marked_up
    ((start, end),) = prose.original_spans(np.array([[finding.start, finding.end]])).tolist()
    return finding._replace(text=text[start:end], start=start, end=end)


def score_records(scorer: Scorer, records: Iterable[Record]) -> Iterator[tuple[Record, TextScore]]:
    waiting: deque[Record] = deque()

    def texts() -> Iterator[str]:
        for record in records:
            waiting.append(record)
            yield record.text

    for result in scorer.stream(texts()):
        record = waiting.popleft()
        yield record, as_given(result, record)
