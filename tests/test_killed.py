"""Twenty kills at seeded random times, against a run that was never stopped."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys

import psutil
import pytest
from support import command, make_project, sentences, started, wait_for, without_writer

RUN = (
    "run",
    "-j2",
    "results/table3.csv",
    "results/policies/anchored.safetensors",
    "--configfile",
    "tiny.yaml",
)
KILLS = [(os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def outcome(folder):
    """Everything but the recorded speeds."""
    from bertgrams.policy.files import load_tensors

    weights = {
        f"{name}.{key}": tensor.numpy().tobytes()
        for name in ("ml", "ours", "n-gram", "anchored")
        for key, tensor in load_tensors(folder / f"results/policies/{name}.safetensors")[0].items()
    }
    return weights | {
        name: (folder / "results" / name).read_bytes()
        for name in ("table3.csv", "index/manifest.json")
    }


@pytest.mark.slow
def test_the_same_command_carries_on_to_the_same_weights(
    tmp_path, encoder_folder, judge_folder, monkeypatch
):
    monkeypatch.setenv("BERTGRAMS_CHECKPOINT_SECONDS", "0.1")
    steps = {name: {"steps": 200, "batch": 16} for name in ("pretrain", "rl", "anchored")}
    make_project(tmp_path, encoder_folder, judge_folder, **steps)
    command(*RUN, cwd=tmp_path)
    expected, rng, kills, log = outcome(tmp_path), random.Random(0), 0, tmp_path / "killed.log"
    shutil.rmtree(tmp_path / "results")
    while kills < 20:
        with log.open("a") as output:
            run = started(RUN, tmp_path, output)
        try:
            assert run.wait(rng.uniform(0.5, 9)) == 0, log.read_text()[-3000:]
        except subprocess.TimeoutExpired:
            send, number = rng.choice(KILLS)
            send(run.pid, number)
            run.wait(60)
            kills += 1
        else:  # it got to the end between kills
            assert outcome(tmp_path) == expected
            shutil.rmtree(tmp_path / "results")
    command(*RUN, cwd=tmp_path)
    assert outcome(tmp_path) == expected


@pytest.mark.parametrize(("send", "number"), KILLS[1:], ids=["kill -9 alone", "Ctrl-C"])
def test_a_stopped_fit_takes_its_children_with_it(tmp_path, encoder_folder, send, number):
    (tmp_path / "corpus.txt").write_text("\n".join(sentences(100)))
    arguments = (
        "fit",
        "corpus.txt",
        "-o",
        "index",
        "--encoder",
        str(encoder_folder),
        *without_writer(tmp_path),
    )
    run = started(arguments, tmp_path, subprocess.PIPE)
    wait_for(lambda: any(tmp_path.glob("index.work/results/logs/.forecast*")))
    children = psutil.Process(run.pid).children(recursive=True)
    send(run.pid, number)
    said = run.communicate(timeout=30)[1].decode().splitlines()
    wait_for(lambda: not any(map(is_alive, children)), seconds=2)
    assert len(children) >= 2
    if number == signal.SIGINT:
        assert [line for line in said if not line.startswith("[")] == ["bertgrams: interrupted"]


@pytest.mark.parametrize("options", [[], ["--quiet=all"], ["-p"]])
def test_kill_stops_a_run_that_a_script_put_in_the_background(
    tmp_path, encoder_folder, judge_folder, options
):
    make_project(tmp_path, encoder_folder, judge_folder, pretrain={"steps": 10**6})
    words = "run", "results/policies/pretrained.safetensors", "--configfile", "tiny.yaml"
    run = subprocess.Popen(
        [sys.executable, "-m", "bertgrams", *words, *options],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
    )
    try:
        wait_for((tmp_path / "results/logs/pretrain.log").exists)
        children = psutil.Process(run.pid).children(recursive=True)
        run.terminate()
        assert run.wait(10) != 0
        wait_for(lambda: not any(map(is_alive, children)), seconds=2)
    finally:
        run.kill()


@pytest.mark.slow
def test_a_killed_job_resumes_and_does_not_restart(
    tmp_path, encoder_folder, judge_folder, monkeypatch
):
    monkeypatch.setenv("BERTGRAMS_CHECKPOINT_SECONDS", "0.2")
    make_project(tmp_path, encoder_folder, judge_folder, pretrain={"steps": 1000, "batch": 16})
    arguments = "run", "results/policies/pretrained.safetensors", "--configfile", "tiny.yaml"
    run = started(arguments, tmp_path, subprocess.DEVNULL)
    wait_for(lambda: any(tmp_path.glob("results/policies/checkpoints/*.safetensors")))
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    assert re.search(r"resuming at step [1-9]", command(*arguments, cwd=tmp_path).stderr)
