"""Pools as jobs: their rows and columns, resuming, and the tools that people already use."""

import datetime
import decimal
import json
import os
import signal
import subprocess
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import command, manual_blocks, other_sentences, sentences, started, wait_for

import bertgrams
from bertgrams.readers.locations import corpus_files
from bertgrams.selection.output import Part, write_rows
from bertgrams.selection.shards import split_pool
from bertgrams.settings import load_settings

TEXTS = sentences(3100)[3000:] + other_sentences(1000)
SMALL_SHARDS = {"jobs": {"tokens_per_shard": 1}}
SCORES = ["typicality", "fluency", "likeness", "reward", "bleu"]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats(-9, 9) | st.text("aé"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text("xy"), inner, max_size=2),
    max_leaves=3,
)


def whole(shards):
    return pa.concat_tables(map(shards.rows, range(len(shards))))


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(own) for key, own in value.items() if own is not None}
    return [*map(without_nulls, value)] if isinstance(value, list) else value


@given(st.lists(st.lists(JSON, min_size=1, max_size=3), min_size=1, max_size=3))
def test_any_json_column_keeps_its_values_or_their_text(tmp_path_factory, files):
    folder = tmp_path_factory.mktemp("json")
    for n, values in enumerate(files):
        (folder / f"{n}.jsonl").write_text(
            "\n".join(json.dumps({"text": "text", "v": v}) for v in values)
        )
    shards = split_pool(sorted(folder.iterdir()), load_settings(SMALL_SHARDS), folder / "shards")
    for value, kept in zip(sum(files, []), whole(shards)["v"].to_pylist(), strict=True):  # noqa: RUF017
        as_text = isinstance(kept, str) and not isinstance(value, str)
        assert without_nulls(json.loads(kept) if as_text else kept) == without_nulls(value)


def test_files_of_every_kind_make_one_table(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n007,One.\n008,\n")
    (tmp_path / "b.md").write_text("She was *very* glad.\n")
    (tmp_path / "c.jsonl").write_text('{"text": "Half \\ud83d", "id": 9}\n')
    shards = split_pool(sorted(tmp_path.iterdir()), load_settings(), tmp_path / "shards")
    assert whole(shards).to_pydict() == {
        "id": ["007", "008", None, "9"],
        "text": ["One.", "", "She was *very* glad.", "Half \ufffd"],
    }
    assert shards.texts(0, "text")[0][2].as_py() == "She was very glad."


def rewritten(folder, suffix, places=None):
    """The folder's files, as one with no scores."""
    shards = split_pool(sorted(folder.glob("*.*")), load_settings(), folder / "shards")
    write_rows(iter([Part.of(shards, 0, pa.table({}), places)]), folder / f"out{suffix}")
    return folder / f"out{suffix}"


def test_csv_output_keeps_numbers_and_line_ends_and_runs_no_formula(tmp_path):
    row = {"text": "=1+1\r\nb", "=a": "-0.5", "n": -0.123456789, "l": [1]}
    (tmp_path / "a.jsonl").write_text(json.dumps(row))
    written = rewritten(tmp_path, ".csv").read_bytes().decode()
    assert written.startswith("text,'=a,n,l,source,row\r\n\"'=1+1\r\nb\",-0.5,-0.123456789,[1],")


def test_json_lines_come_back_as_they_were(tmp_path):
    rows = [
        {"text": "a", "n": 1, "m": {"tags": {}, "v": True}},
        {"text": "b", "n": 2.5, "m": {"v": 1.5}, "k": 0},
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for row, line in zip(rows, rewritten(tmp_path, ".jsonl").read_text().splitlines(), strict=True):
        assert line.startswith(json.dumps(row)[:-1] + ', "source": ')


def test_what_spark_pandas_and_polars_write_survives(tmp_path):
    last = datetime.datetime(9999, 12, 31)
    for name in "ab":
        kinds = pa.array([f"{name}{n}" for n in range(70)]).dictionary_encode()
        columns = {
            "text": pa.array(["x"] * 70, pa.string_view()),
            "kind": kinds.cast(pa.dictionary(pa.int8(), pa.string())),
            "when": [last] * 70,
            "tags": pa.array([[("k", 1)]] * 70, pa.map_(pa.string(), pa.int8())),
        }
        pq.write_table(
            pa.table(columns), tmp_path / f"{name}.parquet", use_deprecated_int96_timestamps=True
        )
    (row,) = map(json.loads, rewritten(tmp_path, ".jsonl", [139]).read_text().splitlines())
    assert (row["kind"], row["when"], row["tags"]) == ("b69", str(last), {"k": 1})


def test_a_wildcard_does_not_lead_into_a_working_folder(tmp_path):
    for name in ("a.parquet", "out.work/.bertgrams.lock", "out.work/shards/0.parquet"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert corpus_files(f"{tmp_path}/**/*.parquet") == [tmp_path / "a.parquet"]
    assert len(corpus_files(f"{tmp_path}/out.work/shards/*.parquet")) == 1


@pytest.fixture
def pool(tmp_path):
    size = len(TEXTS)
    columns = {
        "body": pa.array([None, *TEXTS[1:]], pa.large_string()),
        "reward": pa.array(range(size), pa.int16()),
        "when": pa.array([datetime.datetime(2020, 1, 2)] * size, pa.timestamp("ms", "UTC")),
        "price": [decimal.Decimal("1.10")] * size,
        "kind": pa.array(["a", "b"] * (size // 2)).dictionary_encode(),
        "meta": [{"tags": ["x"], "raw": b"\0"}] * size,
    }
    pq.write_table(pa.table(columns), tmp_path / "pool.parquet", row_group_size=300)
    (tmp_path / "small.yaml").write_text(json.dumps(SMALL_SHARDS))
    return pq.read_table(tmp_path / "pool.parquet")


def test_a_killed_score_resumes_and_keeps_every_row_column_and_type(scorer, index, pool, tmp_path):
    words = "score", index, "pool.parquet", "-o", "out.parquet", "-j1", "--configfile", "small.yaml"
    first = tmp_path / "out.parquet.work/results/pool/score"
    run = started(words, tmp_path, subprocess.DEVNULL)
    wait_for(lambda: len([*first.glob("*.parquet")]) == 2)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    done = {path: path.stat().st_mtime_ns for path in first.glob("*.parquet")}
    said = command(*words, "--work", "out.parquet.work", cwd=tmp_path).stderr
    assert "1,100 rows to score, in 4 job(s)" in said
    assert any(path.stat().st_mtime_ns == time for path, time in done.items())
    command(*words, cwd=tmp_path)  # which has nothing to do but remove its working folder
    found = pq.read_table(tmp_path / "out.parquet")
    assert found.select(pool.column_names).to_pylist() == pool.to_pylist()
    assert found.select(pool.column_names).schema.equals(pool.schema)
    assert (found["row"].to_pylist(), found["source"][0].as_py()) == (
        [*range(1, 1101)],
        "pool.parquet",
    )
    expected = bertgrams.Scorer.load(index).score(["", *TEXTS[1:]])
    for name in SCORES:
        ours = found[name.replace("reward", "bertgrams_reward")].to_pylist()
        assert ours == pytest.approx([getattr(result, name) for result in expected], abs=0.02)
    assert {path.name for path in tmp_path.iterdir()} == {
        "pool.parquet",
        "out.parquet",
        "small.yaml",
    }


def test_the_command_an_outer_workflow_and_python_select_the_same_rows(index, pool, tmp_path):
    options = "--top", "5%", "-o", "out.jsonl", "--configfile", "small.yaml"
    printed = command("select", index, "pool.parquet", *options, cwd=tmp_path).stdout
    summary = bertgrams.select(index, tmp_path / "pool.parquet", tmp_path / "python.parquet", "5%")
    assert printed.split("The best")[0] == str(summary).split("The best")[0]
    settings = {"pool": {"files": "made.parquet", "index": str(index), "top": 55}}
    (tmp_path / "Snakefile").write_text(
        "from bertgrams.workflow.home import workflow_root\n"
        "module grams:\n"
        "    snakefile: str(workflow_root() / 'Snakefile')\n"
        f"    config: {settings}\n"
        "    prefix: 'style'\n"
        "use rule * from grams as grams_*\n"
        "rule make:\n"
        "    output: 'made.parquet'\n"
        "    shell: 'cp pool.parquet {output}'\n"
    )
    target = "style/results/pool/select.parquet"
    subprocess.run([sys.executable, "-m", "snakemake", "-c1", target], cwd=tmp_path, check=True)
    chosen = list(pd.read_json(tmp_path / "out.jsonl", lines=True).row)
    assert len(chosen) == 55
    assert max(chosen) <= 100
    for name in ("python.parquet", target):
        assert pq.read_table(tmp_path / name)["row"].to_pylist() == chosen


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "pool.parquet"], "one of the inputs"),
        (["-o", "out.xlsx"], "must be a file ending in"),
        (["-o", "out.csv", "--format", "csv"], "the file's name decides"),
        (["--profile", "profiles/slurm"], "need -o"),
    ],
)
def test_faults_come_before_any_work(cli, index, pool, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    assert message in cli("score", index, "pool.parquet", *options, fails=True)
    assert {path.name for path in tmp_path.iterdir()} == {"pool.parquet", "small.yaml"}


@pytest.mark.parametrize("tool", ["datatrove", "datasets"])
def test_the_manuals_recipe_runs_in_the_real_tool(scorer, index, tmp_path, tool):
    pytest.importorskip(tool)
    (tmp_path / "index").symlink_to(index)
    (tmp_path / "pool").mkdir()
    texts = pd.DataFrame({"text": TEXTS[80:120]})
    texts.to_json(tmp_path / "pool/a.jsonl", orient="records", lines=True)
    (code,) = (own for own in manual_blocks("docs/selection.md", "python") if f"from {tool}" in own)
    environment = os.environ | {"HF_DATASETS_CACHE": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, env=environment)
    kept = pd.read_json(next(tmp_path.glob("kept*/*.jsonl*")), lines=True)
    assert list(kept.text) == [r.text for r in scorer.score(texts.text) if r.typicality >= 0.05]
    assert 15 <= len(kept) <= 20
