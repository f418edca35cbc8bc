"""Both cluster profiles, on a real SLURM on loopback."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
from support import command, make_project, other_sentences, sentences

SCRIPT = Path(__file__).with_name("slurm.sh")
SETTINGS = "--configfile", "tiny.yaml"
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not shutil.which("slurmctld") or os.geteuid() != 0, reason="needs SLURM and root"
    ),
]


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slurm")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        try:
            subprocess.run([SCRIPT, "start", folder], check=True)
            patch.setenv("PATH", str(folder / "bin"), prepend=os.pathsep)
            yield
        finally:
            subprocess.run([SCRIPT, "stop", folder], check=True)


def jobs(states):
    return subprocess.check_output(
        ["squeue", "-h", f"--states={states}", "-o", "%i"], text=True
    ).split()


@pytest.mark.parametrize(
    ("profile", "target", "options"),
    [
        (
            "slurm",
            "all",
            "--slurm-status-command=squeue --slurm-no-account "
            "--slurm-init-seconds-before-status-checks=2",
        ),
        ("cluster-generic", "results/index", ""),
    ],
)
def test_a_cluster_gives_the_local_index_though_a_job_is_cancelled(
    slurm, tmp_path, encoder_folder, judge_folder, profile, target, options
):
    local, cluster = (
        make_project(tmp_path / name, encoder_folder, judge_folder) for name in ("local", "cluster")
    )
    command("run", "-j1", "results/index", *SETTINGS, cwd=local)
    before = {state: len(jobs(state)) for state in ("COMPLETED", "CANCELLED")}
    log = tmp_path / "log"
    words = [
        sys.executable,
        "-m",
        "bertgrams",
        "run",
        target,
        f"--profile=profiles/{profile}",
        *options.split(),
    ]
    with log.open("w") as output:
        run = subprocess.Popen(
            [*words, "--seconds-between-status-checks=2", *SETTINGS],
            cwd=cluster,
            stdout=output,
            stderr=output,
        )
    try:
        started = {}  # the fourth job is cancelled the moment that it is seen to run
        while run.poll() is None and len(started) < 4:
            time.sleep(0.1)
            started |= dict.fromkeys(jobs("RUNNING"))
        subprocess.run(["scancel", list(started)[-1]], check=True)
        assert run.wait(1800) == 0, log.read_text()[-5000:]
    finally:
        run.kill()
    assert len(jobs("CANCELLED")) == before["CANCELLED"] + 1
    assert len(jobs("COMPLETED")) >= before["COMPLETED"] + 8
    manifests = [
        (folder / "results/index/manifest.json").read_text() for folder in (local, cluster)
    ]
    assert manifests[0] == manifests[1]  # it holds the checksum of every file


def test_a_cluster_scores_and_selects_the_same_rows(slurm, index, tmp_path):
    (tmp_path / "pool.txt").write_text("\n".join(sentences(3100)[3000:] + other_sentences(900)))
    (tmp_path / "small.yaml").write_text("jobs: {tokens_per_shard: 1}")
    for name in ("score", "select"):
        words, before = (name, index, "pool.txt", "--configfile", "small.yaml"), jobs("COMPLETED")
        command(*words, "-o", "local.csv", cwd=tmp_path)
        command(*words, "-o", "cluster.csv", "--profile=profiles/cluster-generic", cwd=tmp_path)
        assert len(jobs("COMPLETED")) >= len(before) + 4
        found = (pd.read_csv(tmp_path / f"{where}.csv") for where in ("local", "cluster"))
        pd.testing.assert_frame_equal(*found, atol=1e-4)
