"""One real run of everything, and then what would run again."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import command, make_project

from bertgrams.workflow.home import workflow_root

TABLE = "results/table3.csv"
SETTINGS = "--configfile", "tiny.yaml"
AFTER_INDEX = {"index", "rl", "table3"}
AFTER_SHARDS = {"cluster", "assemble", "calibrate"} | AFTER_INDEX


@pytest.fixture(scope="module")
def project(tmp_path_factory, encoder_folder, judge_folder):
    folder = make_project(tmp_path_factory.mktemp("it's a $run"), encoder_folder, judge_folder)
    command("run", "-j8", "all", "results/frontier.png", *SETTINGS, cwd=folder)
    return folder


def planned(project, *options, root=None, target=TABLE):
    snakefile = (root or workflow_root()) / "Snakefile"
    words = [sys.executable, "-m", "snakemake", "-s", snakefile, "-n", target, *SETTINGS, *options]
    shown = subprocess.check_output(words, cwd=project, text=True, stderr=subprocess.STDOUT)
    return set(re.findall(r"^(?:local)?rule (\S+):", shown, re.MULTILINE))


@pytest.fixture
def checkout(tmp_path):
    """The same code, somewhere else and with new times."""
    for name in ("rules", "profiles", "workflow_scripts"):
        shutil.copytree(workflow_root() / name, tmp_path / name, copy_function=shutil.copy)
    for name in ("Snakefile", "config.yaml"):
        shutil.copy(workflow_root() / name, tmp_path)
    return tmp_path


def test_tables_and_samples(project):
    table, frontier = (
        pd.read_csv(project / f"results/{name}.csv") for name in ("table3", "frontier")
    )
    assert list(table)[:6] == ["model", "gpt2_ppl", "rho", "rho4", "rho2", "length"]
    assert list(table.model) == ["ours", "n-gram", "ml", "data"]
    assert table.notna().all(axis=None)
    assert len((project / "results/samples/ours.txt").read_text().splitlines()) == 20
    assert list(frontier)[:6] == ["model", "decoding", "temperature", "gpt2_ppl", "rho2", "rho4"]
    assert set(frontier.model) == {"anchored", *table.model}
    same, other = (set(pd.read_csv(project / f"results/table{n}.csv").neighbour) for n in (1, 2))
    assert "bank" in same - other


def test_the_report_stands_alone_and_escapes_text(project):
    page = (project / "results/report.html").read_text()
    assert page.count('src="data:image/png') == page.count("src=") == 6
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "source: mined from corpus.txt" in page
    assert all(
        (project / f"results/figure{n}.pdf").read_bytes()[:4] == b"%PDF" for n in range(1, 7)
    )


def test_a_fresh_checkout_a_moved_corpus_and_other_cores_rerun_nothing(project, checkout):
    moved = shutil.copy(project / "corpus.txt", checkout)
    assert (
        planned(project, "-j1", "--config", f"corpus={moved}", root=checkout, target="all") == set()
    )


@pytest.mark.parametrize(
    ("setting", "rules"),
    [
        ("rl={beta: 0.1}", {"rl", "table3"}),
        ("index={gamma: 0.5}", AFTER_INDEX),
        ("index={k: 7}", AFTER_SHARDS),
        ("encoder={layer: 1}", {"pin_encoder", "embed"} | AFTER_SHARDS),
        ("pretrain={dropout: 0.1}", {"pretrain", "ml", "rl", "table3"}),
    ],
)
def test_a_setting_reruns_exactly_what_depends_on_it(project, setting, rules):
    assert planned(project, "--config", setting) == rules


@pytest.mark.parametrize(
    ("module", "rules"),
    [
        ("fitting/clustering", AFTER_SHARDS),
        ("policy/rewards", {"rl", "table3"}),
        ("evaluation/perplexity", {"table3"}),
        ("cli/score", set()),
    ],
)
def test_library_code_reruns_exactly_what_imports_it(project, checkout, module, rules):
    with (checkout / f"workflow_scripts/bertgrams/{module}.py").open("a") as file:
        file.write("CHANGED = True\n")
    assert planned(project, root=checkout) == rules


def test_a_changed_corpus_reruns_everything_but_the_downloads(project, tmp_path):
    (tmp_path / "corpus.txt").write_text((project / "corpus.txt").read_text().replace("red", "dim"))
    expected = {"sample", "embed", "bleu", "pretrain", "ml"} | AFTER_SHARDS
    assert planned(project, "--config", f"corpus={tmp_path / 'corpus.txt'}") == expected


@pytest.mark.parametrize(
    ("setting", "message"), [("rl={bet: 1}", "rl.bet"), ("corpus=nwo.txt", "nwo.txt: no such")]
)
def test_a_bad_setting_fails_before_any_job(project, tmp_path, setting, message):
    done = command(
        "run", "--configfile", project / "tiny.yaml", "--config", setting, cwd=tmp_path, check=False
    )
    assert done.returncode
    assert message in done.stdout + done.stderr
    assert not (tmp_path / "results").exists()


def test_a_second_run_is_refused_only_while_the_first_is_alive(project):
    code = "import pathlib, bertgrams.workflow.locking as locking;"
    code += "locking.claim_folder(pathlib.Path('results')); print(flush=True); input()"
    arguments = "run", "results/fit/main/forecast.txt", *SETTINGS
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=project, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as first:
        first.stdout.readline()
        refused = command(*arguments, cwd=project, check=False)
        first.kill()
    assert f"another run (process {first.pid}" in refused.stdout + refused.stderr
    command(*arguments, cwd=project)


def test_a_checkpoint_is_named_for_its_settings_and_inputs(tmp_path):
    from types import SimpleNamespace

    from bertgrams.workflow.job import Job

    def checkpoint(identity, data):
        (tmp_path / "data").write_text(data)
        files = SimpleNamespace(train=tmp_path / "data"), SimpleNamespace(policy=tmp_path / "p")
        return Job(*files, None, None, identity).checkpoint()

    assert len({checkpoint(*key) for key in ("ax", "ax", "bx", "ay")}) == 3


def test_another_workflow_imports_ours_as_a_module(project, tmp_path):
    Path(tmp_path / "Snakefile").write_text(
        "from bertgrams.workflow.home import workflow_root\n"
        "module grams:\n"
        "    snakefile: str(workflow_root() / 'Snakefile')\n"
        "    config: config\n"
        "    prefix: 'style'\n"
        "use rule * from grams as grams_*\n"
    )
    target = "style/results/fit/main/bleu.safetensors"
    words = [
        sys.executable,
        "-m",
        "snakemake",
        "-c1",
        target,
        "--configfile",
        project / "tiny.yaml",
    ]
    subprocess.run(words, cwd=tmp_path, check=True)
    assert (tmp_path / target).read_bytes() == (
        project / target.removeprefix("style/")
    ).read_bytes()
