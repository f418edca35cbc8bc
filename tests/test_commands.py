import csv
import io
import json
import subprocess
import sys

import pytest
from support import command, fit, make_encoder, sentences, without_writer

from bertgrams import Scorer
from bertgrams.locking import LOCK_FILE, lock

HOSTILE = "=1+1 <script>alert(1)</script> [red]door[/red] \x1b[2J"


def test_help_imports_nothing_slow():
    code = (
        "import sys, bertgrams.cli.main; print({'numpy', 'torch', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_score_from_a_pipe_equals_python(index):
    texts = ["She opened the door.", "", HOSTILE, "Zoë."]
    lines = command("score", index, input="\n".join(texts) + "\n").stdout.splitlines()
    assert [*map(json.loads, lines)] == [
        result.to_dict() | {"source": "-", "row": row, "fields": {}}
        for row, result in enumerate(Scorer.load(index).score(texts), 1)
    ]


def test_text_stays_text_in_tables_spreadsheets_and_pages(cli, index, tmp_path):
    (tmp_path / "a.txt").write_text(HOSTILE)
    assert "\x1b" not in cli("score", index, "--format", "table", tmp_path / "a.txt")
    (row,) = csv.DictReader(io.StringIO(cli("score", index, tmp_path / "a.txt", "--format", "csv")))
    assert row["text"].startswith("'=1+1")
    shown = cli("explain", index, HOSTILE)
    assert "[red]door[/red]" in shown
    assert "\x1b" not in shown
    cli("explain", index, tmp_path / "a.txt", "--html", tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text()
    assert "&lt;" in page
    assert "<script" not in page


@pytest.mark.parametrize("name", ["score", "explain", "evaluate"])
def test_a_mistyped_path_is_never_scored(cli, index, name):
    assert "my smaples.txt: no such file" in cli(name, index, "my smaples.txt", fails=True)


def test_info_warns_about_sharing(cli, index, tmp_path):
    assert "`bertgrams export`" in cli("info", index)
    assert json.loads(cli("info", index, "--json"))["k"] == 8
    assert "not an index" in cli("info", tmp_path, fails=True)


def test_evaluate_gives_a_row_for_each_file_and_one_for_real_text(
    cli, index, judge_folder, tmp_path
):
    (tmp_path / "a.txt").write_text("\n\n".join(sentences(30, seed=5)))
    arguments = "evaluate", index, tmp_path / "a.txt", "--judge", judge_folder
    own, real = csv.DictReader(io.StringIO(cli(*arguments)))
    assert list(own)[:6] == ["model", "gpt2_ppl", "rho", "rho4", "rho2", "length"]
    assert (own["samples"], own["empty"], real["model"]) == ("30", "29", "real text")
    assert float(own["gpt2_ppl_low"]) < float(own["gpt2_ppl"]) < float(own["gpt2_ppl_high"])
    assert own["signature"] in cli(*arguments, "--format", "table")


def test_fit_equals_python_with_awkward_paths_and_a_failed_refit_loses_nothing(
    tmp_path, encoder_folder
):
    folder = tmp_path / 'it\'s {a} "b" $HOME'
    folder.mkdir()
    options = "-o", "my $index", "--encoder", encoder_folder, "-k", 3, *without_writer(tmp_path)
    done = command("fit", "-", *options, input="\n".join(sentences(150)), cwd=folder)
    assert done.stderr.index("Expect about") > done.stderr.index("kept ")
    expected = fit(sentences(150), k=3, encoder=encoder_folder).score(sentences(9, seed=1))

    (folder / "tiny.txt").write_text("Too little text.\n")
    failed = command("fit", "tiny.txt", *options, cwd=folder, check=False)
    assert failed.returncode == 1
    assert "the corpus is too small: kept 1 sentences" in failed.stderr
    found = Scorer.load(folder / "my $index").score(sentences(9, seed=1))
    assert [r.typicality for r in found] == pytest.approx(
        [r.typicality for r in expected], abs=1e-3
    )


@pytest.mark.slow
def test_a_refit_notices_that_its_encoder_was_retrained(tmp_path):
    for seed in (0, 1):
        encoder = make_encoder(tmp_path / "encoder", seed=seed)
        command(
            "fit",
            "-",
            "-o",
            tmp_path / "index",
            "--encoder",
            encoder,
            *without_writer(tmp_path),
            input="\n".join(sentences(60)),
        )
        assert Scorer.load(tmp_path / "index").score("She opened the door.")[0].reward > 0


@pytest.mark.parametrize("taken", ["out", "out.work"])
def test_fit_never_takes_over_a_users_folder(cli, tmp_path, taken):
    (tmp_path / taken).mkdir()
    (tmp_path / taken / "thesis.txt").write_text("mine")
    assert " not " in cli("fit", tmp_path / taken, "-o", tmp_path / "out", "--clean", fails=True)
    assert [path.name for path in tmp_path.rglob("*")] == [taken, "thesis.txt"]


def test_a_fit_that_snakemake_itself_stops_gives_the_cause(cli, tmp_path, encoder_folder):
    (tmp_path / "a.txt").write_text("\n".join(sentences(60)))
    lock(tmp_path / "out.work" / LOCK_FILE).close()
    (tmp_path / "out.work/settings.json").touch()
    with lock(tmp_path / "out.work/results" / LOCK_FILE):
        arguments = "fit", tmp_path / "a.txt", "-o", tmp_path / "out", "--encoder", encoder_folder
        assert "another run" in cli(*arguments, fails=True)


def test_evaluate_has_one_rule_for_empty_samples_and_fits_eighty_columns(
    cli, index, tmp_path, monkeypatch
):
    monkeypatch.setenv("COLUMNS", "80")
    texts = [own for text in sentences(10, seed=5) for own in ("", text)]
    names = [tmp_path / name for name in ("a.txt", "b.jsonl", "c.txt", "d.txt")]
    for path in names:
        path.write_text("\n".join(map(json.dumps, texts) if path.suffix == ".jsonl" else texts))
    text, lines, *_ = csv.DictReader(io.StringIO(cli("evaluate", index, *names, "--judge", "none")))
    assert (text["typicality"], text["empty"]) == (lines["typicality"], "10")
    *table, _ = cli("evaluate", index, *names, "--judge", "none", "--format", "table").splitlines()
    assert max(map(len, table)) <= 80
    assert "\n".join(table).count(f"{float(text['typicality']):.3f} ±") >= 4
