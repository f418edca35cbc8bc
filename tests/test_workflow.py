"""One real run of everything, and then what would run again."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from support import command, make_project

from bertgrams.paper.legend import explained_table
from bertgrams.policy.files import load_tensors
from bertgrams.settings import Settings, load_settings
from bertgrams.workflow.fingerprints import code_files
from bertgrams.workflow.home import workflow_root
from bertgrams.workflow.job import Files, Job
from bertgrams.workflow.plan import shown_settings

TABLE = "results/table3.csv"
ON_REQUEST = "results/frontier.png", "results/equal_diversity.png"
SETTINGS = "--configfile", "tiny.yaml"
DECLARES_CUDA = r'"device": "cuda".*"sources": \['  # among the settings, not the values
AFTER_INDEX = {"index", "rl", "table3"}
AFTER_SHARDS = {"cluster", "assemble", "calibrate"} | AFTER_INDEX


@pytest.fixture(scope="module")
def project(tmp_path_factory, encoder_folder, judge_folder):
    folder = make_project(tmp_path_factory.mktemp("it's a $run"), encoder_folder, judge_folder)
    done = command("run", "-j8", "all", *ON_REQUEST, *SETTINGS, cwd=folder)
    (folder / "said").write_text(done.stdout + done.stderr)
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


def test_the_trial_has_each_arm_at_fresh_seeds_and_no_judge_in_its_sweep(project):
    runs = pd.read_csv(project / "results/equal_diversity.csv")
    assert list(runs)[:4] == ["model", "seed", "rho2", "gpt2_ppl"]
    seeds = runs.groupby("model").seed.agg(list).to_dict()
    assert seeds == {model: [1, 2] for model in ("ours", "n-gram", "guarded", "ml")}
    sweep = "results/trial/sweep/guarded_0.003_0.01.json"
    assert "fetch_judge" not in planned(project, "--forceall", target=sweep)


def test_a_run_shows_a_line_for_each_stage_and_the_table_has_a_legend(project):
    said = (project / "said").read_text()
    assert said.count("[embed] Embed one shard") == 1
    assert len(said.splitlines()) < 60
    assert (
        "jobid" in max(project.glob(".snakemake/log/*"), key=lambda p: p.stat().st_size).read_text()
    )
    legend = explained_table(project / "results")
    assert (project / "results/samples/data.txt").read_text().splitlines()[0] in legend
    assert all(legend.count(name) >= 2 for name in ("gpt2_ppl", "rho2", "n-gram"))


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
        ("against=corpus.txt", {"background"} | AFTER_INDEX),
        ("encoder={layer: 1}", {"pin_encoder", "embed", "background"} | AFTER_SHARDS),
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
    expected = {
        "sample",
        "embed",
        "bleu",
        "pretrain",
        "ml",
        "fetch_writer",
        "background",
    } | AFTER_SHARDS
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
    code = "import pathlib, bertgrams.locking as locking;"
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
    def checkpoint(identity, data):
        (tmp_path / "data").write_text(data)
        files = Files(train=tmp_path / "data"), Files(policy=tmp_path / "p")
        with Job(*files, {}, {}, None, {}, identity).checkpoint() as path:
            return path

    assert len({checkpoint(*key) for key in ("ax", "ax", "bx", "ay")}) == 3


def test_a_finished_job_leaves_no_checkpoint_so_forcing_it_trains(project, monkeypatch):
    monkeypatch.setenv("BERTGRAMS_CHECKPOINT_SECONDS", "0")
    folder = Path(shutil.copytree(project, project.with_name("forced")))
    target = "results/policies/n-gram.safetensors"
    done = command("run", target, "--forcerun", target, *SETTINGS, cwd=folder)
    assert "resuming" not in done.stderr
    assert not list((folder / "results/policies/checkpoints").iterdir())
    before, after = (load_tensors(root / target)[1]["history"] for root in (project, folder))
    assert [step["bleu"] for step in after] == [step["bleu"] for step in before]
    assert after[0]["samples_per_second"] != before[0]["samples_per_second"]


def test_anchored_waits_for_the_index_only_if_it_uses_it(project):
    gamma, target = "index={gamma: 0.5}", "results/policies/anchored.safetensors"
    assert planned(project, "--config", gamma, target=target) == set()
    with_bert = planned(project, "--config", gamma, "anchored={coverage_weight: 1}", target=target)
    assert with_bert == {"index", "anchored"}


def test_an_index_that_was_put_in_place_of_the_workflows_is_noticed(project, scorer):
    folder = Path(shutil.copytree(project, project.with_name("replaced")))
    assert planned(folder, target="results/index") == set()
    scorer.save(folder / "results/index")
    assert "index" in planned(folder, target="results/index")


def test_comments_docstrings_and_layout_rerun_nothing(project, checkout):
    path = checkout / "workflow_scripts/bertgrams/storage.py"
    text = path.read_text().replace('"""A short hash', '"""One short hash')
    path.write_text(text.replace("import json\n", "import json  # edited\n\n"))
    assert planned(project, root=checkout) == set()


@pytest.mark.parametrize(
    ("code", "followed"),
    [
        ("from bertgrams import Scorer", True),
        ("import bertgrams", True),
        ("import os, bertgrams.scoring.scorer as s", True),
        ("from bertgrams.scoring import (\n    results,\n    scorer,\n)", True),
        ("def main():\n    from bertgrams.adapters import Reward", True),
        ("from bertgrams import BertgramsError", False),
        ("text = '''\nfrom bertgrams.scoring.scorer import Scorer'''", False),
        ("if TYPE_CHECKING:\n    from bertgrams import Scorer", False),
    ],
)
def test_every_kind_of_import_is_followed(tmp_path, code, followed):
    (tmp_path / "stage.py").write_text(code)
    names = {path.name for path in code_files(tmp_path / "stage.py")}
    assert ({"scorer.py", "centroids.py"} <= names) == followed


def test_each_rule_runs_its_own_script_and_asks_for_a_gpu_if_it_gets_a_device(project):
    targets = "all", *ON_REQUEST, "results/fit/main/forecast.txt"
    options = "--printshellcmds", *SETTINGS, "--config", "device=cuda", "pool={files: corpus.txt}"
    pool = "results/pool/score.parquet", "results/pool/select.parquet"
    runs = [  # the jobs of a pool are planned once it has been split
        ("results/pool/shards",),
        ("-n", *pool, "results/pool/score/forecast.txt"),
        ("-n", "--forceall", *targets, "results/fit/sources/corpus.json"),
    ]
    said = "".join(
        d.stdout + d.stderr for d in (command("run", *r, *options, cwd=project) for r in runs)
    )
    jobs = re.split(r"^(?:local)?(?:rule|checkpoint) (\S+):", said, flags=re.M)
    ran = {name: job for name, job in zip(jobs[1::2], jobs[2::2], strict=True) if name != "all"}
    assert len(ran) == len([*workflow_root().glob("workflow_scripts/[!b]*/*.py")])
    for name, job in ran.items():
        folder = re.search(rf"workflow_scripts/(\w+)/{name}.py", job)[1]
        assert f" {name}:\n" in (workflow_root() / f"rules/{folder}.smk").read_text()
        assert f"log: results/logs/{name}." in job
        assert ("gpu=1" in job) == bool(re.search(DECLARES_CUDA, job)), name


def test_a_stage_sees_typed_settings_and_only_those_it_declared():
    query = {"sentence": "a bank", "word": "bank"}
    settings = Settings.partial({"index": {"k": 3}, "neighbours": {"queries": [query]}})
    assert (settings.index.k, settings.neighbours.queries[0].word) == (3, "bank")
    with pytest.raises(AttributeError):
        settings.index.gamma  # noqa: B018


def test_the_report_shows_no_folder(project, encoder_folder):
    assert str(encoder_folder.parent) not in (project / "results/report.html").read_text()
    paths = {"held_out": ["/secret/a.txt"], "long_range": {"corpus": "/secret/b.txt"}}
    assert "secret" not in str(shown_settings(load_settings(paths)))


@pytest.mark.parametrize("corpus", ["austen", "hf://datasets/owner/name/*.txt"])
def test_a_dry_run_downloads_nothing(tmp_path, monkeypatch, corpus):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = command("run", "-n", "--config", f"corpus={corpus}", cwd=tmp_path)
    assert "fetch_corpus" in done.stdout + done.stderr
    assert not [*tmp_path.rglob("*.txt")]


def test_another_workflow_imports_ours_as_a_module_and_makes_its_corpus(project, tmp_path):
    shutil.copy(project / "corpus.txt", tmp_path / "raw.txt")
    (tmp_path / "Snakefile").write_text(
        "from bertgrams.workflow.home import workflow_root\n"
        "module grams:\n"
        "    snakefile: str(workflow_root() / 'Snakefile')\n"
        "    config: config | {'corpus': 'made/corpus.txt'}\n"
        "    prefix: 'style'\n"
        "use rule * from grams as grams_*\n"
        "rule clean:\n"
        "    input: 'raw.txt'\n"
        "    output: 'made/corpus.txt'\n"
        "    shell: 'cp {input} {output}'\n"
    )
    target = "style/results/index/.built"

    def outer(*options):
        words = [sys.executable, "-m", "snakemake", "-c1", target, *options]
        words += ["--configfile", project / "tiny.yaml"]
        return subprocess.check_output(words, cwd=tmp_path, text=True, stderr=subprocess.STDOUT)

    assert "rule clean" in outer("-n")
    outer()
    assert (tmp_path / target).read_bytes() == (project / "results/index/.built").read_bytes()
    assert (tmp_path / "style/results/logs/embed.main.1.log").exists()
    assert "Nothing to be done" in outer("-n")
    (tmp_path / "raw.txt").write_text("Something else.")
    assert "rule grams_sample" in outer("-n")
