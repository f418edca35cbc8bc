"""Files as people really save them give the same texts, or an error that names the cause."""

import bz2
import gzip
import json
import lzma
import re
import resource
import textwrap

import pandas as pd
import pyarrow as pa
import pytest
from support import command, sentences

from bertgrams import BertgramsError
from bertgrams.readers.files import read_records
from bertgrams.readers.locations import corpus_files
from bertgrams.settings import load_settings
from bertgrams.text.sentences import split_sentences

TEXTS = ['"Well, Zoë?" he said.', "=1+1 is a sum; nothing more.", "NA"]
FRAME = pd.DataFrame({"id": ["a", "b", "c"], "text": TEXTS})
CONTENT = {
    "txt": "\n".join(TEXTS) + "\n",
    "csv": FRAME.to_csv(index=False),
    "tsv": FRAME.to_csv(index=False, sep="\t"),
    "jsonl": FRAME.to_json(orient="records", lines=True),
}
SAVED = {
    "": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank rows": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    ".gz": lambda text: gzip.compress(text.encode()),
    ".bz2": lambda text: bz2.compress(text.encode()),
    ".xz": lambda text: lzma.compress(text.encode()),
    ".zst": lambda text: pa.compress(text.encode(), "zstd", asbytes=True),
}


def read(location, corpus=False, **reading):
    records = read_records(
        corpus_files(str(location)), load_settings({"reading": reading}).reading, corpus
    )
    return [record.text.strip() for record in records if not record.blank_line]


@pytest.mark.parametrize("kind", CONTENT)
@pytest.mark.parametrize("way", SAVED)
def test_every_format_saved_every_way(tmp_path, kind, way):
    path = tmp_path / f"a [b] $c.{kind}{way * way.startswith('.')}"
    path.write_bytes(SAVED[way](CONTENT[kind]))
    assert read(path) == TEXTS


def test_parquet_folder_and_glob(tmp_path):
    FRAME.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "b.txt").write_text("More.\n")
    (tmp_path / "README.md").write_text("About.\n")
    assert read(tmp_path) == [*TEXTS, "More."]
    assert read(tmp_path / "*.parquet") == TEXTS


def test_an_index_inside_the_corpus_folder_is_not_corpus(tmp_path, scorer):
    (tmp_path / "a.txt").write_text("Mine.\n")
    scorer.save(tmp_path / "index")
    assert read(tmp_path) == ["Mine."]


def test_hub_data_set(tmp_path, monkeypatch):
    FRAME.to_parquet(tmp_path / "train-0.parquet")
    FRAME.head(1).to_parquet(tmp_path / "test-0.parquet")
    asked = []

    def download(name, **options):
        asked.append((name, options["repo_type"], options["allow_patterns"]))
        return str(tmp_path)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    assert read("hf://datasets/owner/name/train-*") == TEXTS
    assert asked == [("owner/name", "dataset", ["train-*", "train-*/*"])]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"text,sentence\na,b\n", "['text', 'sentence']"),
        ("a.csv", b"id,text\n1,an unquoted, comma\n", "line 2"),
        ("a.csv", b"id,type,review\n1,text,Good.\n", "['id', 'type', 'review']"),
        ("a.tsv", b'id\ttext\n1\t"I came.\n2\tI slept."\n', "closes in another"),
        ("a.jsonl", b'{"a": "x", "b": "y"}\n', "['a', 'b']"),
        ("a.jsonl", b'{"text": "x"}\n{"text": 3}\n', "line 2"),
        ("a.jsonl", b'{"a": "x"}\n{"a": "y", "text": "z"}\n', "line 2 has 'text'"),
        ("a.jsonl", b"[" * 100_000, "nested"),
        ("a.txt", "Zoë".encode("cp1252"), "reading.encoding"),
        ("a.txt", "Zoe".encode("utf-16-le"), "reading.encoding"),
        ("a.txt.gz", gzip.compress(b"Some text.\n" * 99)[:-9], "cannot be read"),
        ("a.parquet", b"PAR1", "Parquet"),
        ("a.docx", b"PK", "not read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BertgramsError, match=f"{name}.*{re.escape(message)}"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "a.tsv",
            'id\ttext\n1\t"I came.\n2\t"Yes," he said.\n3\t"No."\n',
            ['"I came.', '"Yes," he said.', '"No."'],
        ),
        ("a.csv", "Exported today\n\nid,text\n1,a\n", ["a"]),
        ("a.csv", 'text\na\n""\ntext\n', ["a", "", "text"]),
        ("piped", '{"text": "a"}\n', ["a"]),
    ],
)
def test_awkward_tables(tmp_path, name, content, expected):
    (tmp_path / name).write_text(content)
    assert read(tmp_path / name) == expected


def test_wrapped_prose_is_joined_and_clipped_samples_are_not(tmp_path):
    expected = [text.replace("the m", "the M") for text in sentences(300)]
    blocks = [textwrap.fill(" ".join(expected[n : n + 2]), 45) for n in range(0, 300, 2)]
    (tmp_path / "a.txt").write_text("\n\n".join(blocks))
    assert [s.text for text in read(tmp_path / "a.txt") for s in split_sentences(text)] == expected
    words = " ".join(expected).split()
    clipped = [" ".join(words[n : n + 24]) for n in range(0, 2400, 24)] + ["It ends."]
    (tmp_path / "a.txt").write_text("\n".join(clipped))
    assert read(tmp_path / "a.txt") == clipped


def test_an_enormous_json_line_is_skipped_for_a_fit(tmp_path):
    (tmp_path / "a.jsonl").write_text(
        "".join(json.dumps({"text": t}) + "\n" for t in ("a", "b" * 21_000_000, "c"))
    )
    assert read(tmp_path / "a.jsonl", corpus=True) == ["a", "c"]


def test_stated_encoding_and_column(tmp_path):
    (tmp_path / "a.csv").write_bytes("x;y\nZoë;no\n".encode("cp1252"))
    assert read(tmp_path / "a.csv", encoding="cp1252", column="x") == ["Zoë"]


def test_an_enormous_line_comes_in_parts_for_a_fit(tmp_path):
    (tmp_path / "a.txt").write_text("First.\n" + "It goes on. " * 1_000_000)
    parts = read(tmp_path / "a.txt", corpus=True)
    assert max(map(len, parts)) < 11_000_000
    assert sum(part.count("It goes on.") for part in parts) == 1_000_000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bomb.txt.gz", lambda: gzip.compress((b"a" * 999 + b"\n") * 10_000) * 800, "200 times"),
        ("line.txt.gz", lambda: gzip.compress(b"a" * 10_000_000) * 800, "10,000,000"),
        (
            "deep.jsonl",
            lambda: json.dumps({"text": "a"}).encode() + b"\n" + b"[" * 9_000_000,
            "nested",
        ),
    ],
)
def test_limits_are_refused_quickly_under_a_memory_cap(tmp_path, index, name, content, message):
    def cap():  # the first two files expand to 8 GB
        resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))

    (tmp_path / name).write_bytes(content())
    done = command("evaluate", index, tmp_path / name, check=False, preexec_fn=cap, timeout=60)
    assert done.returncode == 1
    assert message in done.stderr
