"""Twenty kills at seeded random times, against a run that was never stopped."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys

import pytest
from support import command, make_project

RUN = (
    "run",
    "-j2",
    "results/table3.csv",
    "results/policies/anchored.safetensors",
    "--configfile",
    "tiny.yaml",
)
KILLS = [(os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)]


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
            run = subprocess.Popen(
                [sys.executable, "-m", "bertgrams", *RUN],
                cwd=tmp_path,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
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
    last = command(*RUN, cwd=tmp_path)
    assert outcome(tmp_path) == expected
    print(re.findall(r"\[.*\] resuming at step \d+", log.read_text() + last.stderr))
