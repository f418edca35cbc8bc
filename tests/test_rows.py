"""Each row of a file gives one result, for the right text, and says which row it was."""

import csv
import datetime
import fnmatch
import io
import json
import random
import textwrap

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sentencex
from hypothesis import given
from hypothesis import strategies as st
from support import sentences

from bertgrams import BertgramsError
from bertgrams.cli.main import main
from bertgrams.readers.files import read_records
from bertgrams.readers.locations import corpus_files
from bertgrams.scoring.rows import score_records
from bertgrams.settings import load_settings
from bertgrams.text import sentences as splitting

DOOR = "She opened the door."
CHAT = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": DOOR}]
READING = load_settings().reading


def records(path, **reading):
    return list(read_records(corpus_files(str(path)), READING.model_copy(update=reading)))


@pytest.fixture
def score(index, tmp_path, capsys, monkeypatch):
    """Writes a file, and returns the rows that `score` gives and what it says."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("bertgrams.progress.log.handlers", [])

    def run(name, content, *options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        capsys.readouterr()
        status, said = main(["score", str(index), name, *options]), capsys.readouterr()
        return None if status else [*map(json.loads, said.out.splitlines())], said.err

    return run


def write_table(path, texts, ids):
    rows = [{"text": text, "id": own} for text, own in zip(texts, ids, strict=True)]
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    else:
        columns = ["text"] if path.stem == "single" else ["text", "id"]
        pd.DataFrame(rows)[columns].to_csv(
            path, index=False, sep="\t" if path.suffix == ".tsv" else ","
        )


@pytest.mark.parametrize(
    "name", ["a.csv", "single.csv", "a.tsv", "a.jsonl", "a.parquet", "a.txt", "a.md"]
)
@given(
    st.lists(
        st.sampled_from(["", DOOR, 'He said "no", then; left', "text", "=1+1 Zoë", "NA"]),
        min_size=1,
    )
)
def test_rows_in_equal_rows_out(scorer, tmp_path_factory, name, texts):
    path = tmp_path_factory.getbasetemp() / name
    ids = [f"r{n}" * (n % 2) for n in range(len(texts))]
    places = list(range(1, len(texts) + 1))
    if name == "a.md":  # a paragraph is a row, and there is no empty one
        texts, places = [text or "Blank." for text in texts], [2 * n - 1 for n in places]
        path.write_text("\n\n".join(texts))
    elif name == "a.txt":
        path.write_text("".join(f"{text}\n" for text in texts))
    else:
        write_table(path, texts, ids)
    found = list(score_records(scorer, records(path)))
    assert [(record.row, result.text) for record, result in found] == list(
        zip(places, texts, strict=True)
    )
    if name not in ("a.md", "a.txt", "single.csv"):
        assert [record.fields for record, _ in found] == [{"id": own} for own in ids]


def test_every_output_says_which_row_it_was(score, cli, index):
    (row,), said = score(
        "a.jsonl", json.dumps({"id": "a1", "text": DOOR, "typicality": 3}), "--no-tokens"
    )
    assert (row["source"], row["row"], row["fields"]) == (
        "a.jsonl",
        1,
        {"id": "a1", "typicality": 3},
    )
    assert said.count("the column 'text'") == 1
    (cells,) = csv.DictReader(io.StringIO(cli("score", index, "a.jsonl", "--format", "csv")))
    assert (cells["source"], cells["row"], json.loads(cells["fields"])) == (
        "a.jsonl",
        "1",
        row["fields"],
    )
    head, line = cli("score", index, "a.jsonl", "--format", "table").splitlines()
    assert head.endswith("text of a.jsonl")
    assert f' 1  {DOOR}  {{"id": "a1"' in line
    assert 'a.jsonl:1 {"id": "a1"' in cli("explain", index, "a.jsonl", "--tokens")


def test_fields_of_any_type_come_out_as_strict_json(score):
    table = {
        "text": [DOOR],
        "day": [datetime.date(2020, 1, 2)],
        "raw": [b"ab"],
        "x": [[float("nan"), 1]],
    }
    (row,), _ = score("a.parquet", pd.DataFrame(table).to_parquet())
    assert row["fields"] == {"day": "2020-01-02", "raw": "YWI=", "x": [None, 1]}
    late = pa.table({"text": [DOOR], "day": pa.array([3_000_000], pa.date32())})
    pq.write_table(late, buffer := io.BytesIO())
    assert score("a.parquet", buffer.getvalue())[0][0]["fields"]["day"].startswith("10183-")
    assert score("a.csv", "n,text,n\n1,a,2\n")[0][0]["fields"] == {"n": "1", "n.3": "2"}


def clipped_samples():
    """Continuations that start anywhere, and stop at a sentence's end or a limit of words."""
    rng = random.Random(0)
    long = [
        f"{a[:-1]}, and {b.lower()}" for a, b in zip(sentences(300), sentences(300, 1), strict=True)
    ]
    return [
        "" if n % 15 == 7 else " ".join(text.split()[rng.randrange(1, 5) :][:13])
        for n, text in enumerate(long)
    ]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "when does the bakery open\nhow far is it to the sea\nis it raining?\n", 3),
        ("a.txt", "When does the bakery open\nHow far is it to the sea\nIs it raining?\n", 3),
        ("a.txt", "\n".join(clipped_samples()) + "\n", 300),
        ("a.txt", "He mended\r the gate.\nIt held.\n", 2),
        ("a.txt", "He mended the gate.\rIt held.\r", 2),
        ("a.txt", "It held.\r\r\n\r\r\n", 2),
        ("a.csv", "text,mark\nOne.,\n,\nTwo.,\n", 3),
        ("a.csv", "text\nOne.\n\nTwo.\n", 3),
    ],
    ids=lambda value: "",
)
def test_no_row_is_joined_split_or_lost(score, name, content, expected):
    rows, said = score(name, content)
    assert [row["row"] for row in rows] == list(range(1, expected + 1))
    assert "joined" not in said


@pytest.mark.parametrize("case", [str, str.lower])
def test_wrapped_prose_is_joined_and_that_is_said(score, case):
    blocks = [textwrap.fill(case(" ".join(sentences(5, seed))), 60) for seed in range(9)]
    rows, said = score("a.txt", text := "\n" + "\n\n".join(blocks))
    assert [row["text"] for row in rows] == [block.replace("\n", " ") for block in blocks]
    assert all(row["text"].startswith(text.split("\n")[row["row"] - 1]) for row in rows)
    assert said.count("joined") == 1


@pytest.mark.parametrize(
    ("name", "content", "options", "note"),
    [
        (
            "a.txt",
            f"id\ttext\r\n1\t{DOOR}\r\n".encode("utf-16"),
            "--encoding utf-16 --column text",
            "",
        ),
        ("a.txt", DOOR, "--column text", "read as plain text"),
        ("a.csv", f"My export,\nid,text\n1,{DOOR}", "", "the header is line 2"),
        ("a.jsonl", json.dumps({"id": "c", "messages": CHAT}), "", "assistant's messages"),
        ("a.jsonl", json.dumps(CHAT), "", ""),
        (
            "a.jsonl",
            json.dumps({"conversations": [{"from": "gpt", "value": DOOR}]}),
            "",
            "assistant's",
        ),
        (
            "a.parquet",
            pd.DataFrame({"id": ["c"], "messages": [CHAT]}).to_parquet(),
            "",
            "assistant's",
        ),
        ("a.jsonl", json.dumps({"n": 1, "review": DOOR}), "", "the column 'review'"),
        (
            "a.jsonl",
            json.dumps({"id": "a", "review": DOOR, "stars": None}),
            "",
            "the column 'review'",
        ),
        ("a.jsonl", json.dumps([{"role": "Assistant", "content": [DOOR]}]), "", ""),
        ("a.html", DOOR, "--input-format text", ""),
    ],
    ids=lambda value: "",
)
def test_the_right_text_is_scored_and_any_choice_is_said(score, name, content, options, note):
    rows, said = score(name, content, *options.split())
    assert [row["text"] for row in rows] == [DOOR]
    assert note in said


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", ",remark,kind\n0,Good.,text\n1,Bad.,photo\n", "--column"),
        ("a.csv", ",remark\n0,text\n1,Bad.\n", "--column"),
        ("a.txt", f"id\ttext\n1\t{DOOR}\n", "looks like a table"),
        ("a.jsonl", json.dumps({"prompt": "Go on.", "answers": [DOOR]}), "['prompt', 'answers']"),
        ("a.jsonl", json.dumps({"id": "a", "review": None}), "['id', 'review']"),
        ("a.jsonl", '{"title": "a", "review": null}\n{"title": "b", "review": "c"}', "--column"),
        ("a.html", f"<p>{DOOR}</p>", "markup"),
        ("page", f"<!DOCTYPE html>\n<p>{DOOR}</p>", "HTML"),
        ("a.srt", f"1\n00:00:01,000 --> 00:00:02,000\n{DOOR}", "markup"),
        ("a.txt", f"1\n00:00:01,000 --> 00:00:02,000\n{DOOR}", "subtitles"),
        ("a.json", json.dumps([{"text": DOOR}]), "JSON array"),
        ("a.json", json.dumps([{"text": DOOR}], indent=1), "JSON array"),
        ("piped", json.dumps([DOOR]), "JSON array"),
    ],
    ids=lambda value: "",
)
def test_what_is_ambiguous_or_not_prose_is_refused_with_its_cause(score, name, content, cause):
    rows, said = score(name, content)
    assert rows is None
    assert cause in said


MARKDOWN = """---
author: Zoë
---

## The mill

> She *opened* the [red door](http://x.example/the_door?a=1), Zoë &amp; I
> **watched** <http://y.example>![a picture](p.png) it.

    indented = code

- He mended `the_gate()`the boat.
  - A stranger watched.

| a | b |
|---|---|
| 1 | 2 |
"""


def test_markdown_gives_its_prose_with_offsets_into_the_file(score, scorer):
    rows, said = score("a.md", MARKDOWN)
    prose = [
        "The mill",
        "She opened the red door, Zoë & I watched it.",
        "He mended the boat.",
        "A stranger watched.",
    ]
    assert [row["typicality"] for row in rows] == pytest.approx(
        [r.typicality for r in scorer.score(prose)], abs=0.02
    )
    for row, expected in zip(rows, prose, strict=True):
        rest = "\n".join(MARKDOWN.split("\n")[row["row"] - 1 :])
        found = [rest[token["start"] : token["end"]] for token in row["tokens"]]
        assert found == [token["text"] for token in row["tokens"]]
        assert "".join(found) == expected.replace(" ", "").replace("&", "&amp;")
    assert "Markdown" in said


def test_only_the_top_of_a_file_is_front_matter(tmp_path):
    (tmp_path / "a.md").write_text("One www.x.example/a_b.\n\n---\nTwo.\n\nThree.\n\n---\nFour.")
    assert [record.text for record in records(tmp_path / "a.md")] == [
        "One .",
        "Two.",
        "Three.",
        "Four.",
    ]


def test_linked_folders_are_read_once_and_skipped_files_are_counted(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("bertgrams.progress.log.propagate", True)
    for name in ("corpus", "elsewhere"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.txt").write_text(name)
    (tmp_path / "corpus/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "corpus")
    (tmp_path / "corpus/gone.txt").symlink_to(tmp_path / "nowhere")
    (tmp_path / "corpus/README.md").write_text("About.")
    assert [record.text for record in records(tmp_path / "corpus")] == ["corpus", "elsewhere"]
    assert "not read: 1 README.md, 1 gone.txt" in caplog.text


@pytest.mark.parametrize(
    ("location", "revision"),
    [("name/data/**/*.txt", None), ("name@v2/data", "v2"), ("name@refs/pr/3/data/", "refs/pr/3")],
)
def test_the_hub_is_asked_for_all_that_a_pattern_names(tmp_path, monkeypatch, location, revision):
    def download(name, revision, allow_patterns, **_):
        asked.append((name, revision))
        for file in ("data/deep/low.txt", "data/top.txt", "other.txt"):
            if any(fnmatch.fnmatch(file, pattern) for pattern in allow_patterns):  # as the hub does
                (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
                (tmp_path / file).write_text(file)
        return str(tmp_path)

    asked = []
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    found = records(f"hf://datasets/owner/{location}")
    assert [record.text for record in found] == ["data/deep/low.txt", "data/top.txt"]
    assert asked == [("owner/name", revision)]
    with pytest.raises(BertgramsError, match="OWNER/NAME"):
        records("hf://datasets/name")


@pytest.mark.parametrize(
    ("language", "pair"),
    [
        ("en", ["Mr. Grey left at 5 p.m. today. ", "Did he? "]),
        ("zh", ["他关上了门。", "天气很好\uff01"]),
        ("el", ["Πού είναι το κλειδί; ", "Δεν ξέρω. "]),
        ("hi", ["वह घर गया। ", "बारिश हुई। "]),
        ("ar", ["أين المفتاح؟ ", "لا أعرف. "]),
    ],
)
def test_a_long_line_is_split_exactly_and_a_window_at_a_time(monkeypatch, language, pair):
    shown, split = [], sentencex.get_sentence_boundaries
    monkeypatch.setattr(
        sentencex,
        "get_sentence_boundaries",
        lambda own, text: shown.append(len(text)) or split(own, text),
    )
    for count in (1, 2000):
        found = splitting.split_sentences("".join(pair) * count, language)
        assert [sentence.text for sentence in found] == [text.strip() for text in pair] * count
    assert max(shown) <= splitting.WINDOW
    assert sum(shown) < 1.2 * len("".join(pair)) * 2000
