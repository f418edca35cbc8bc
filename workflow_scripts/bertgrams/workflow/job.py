"""Running one stage script: its files and settings, its log, and its failures."""

import fcntl
import json
import os
import sqlite3
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bertgrams.errors import BertgramsError
from bertgrams.progress import log, show_log
from bertgrams.storage import checksum, fingerprint


@dataclass
class Job:
    input: Any  # paths, or lists of paths, by name
    output: Any
    wildcards: Any
    settings: Any  # only those that the rule declares; sections are attributes too
    identity: str  # of the settings and the code

    @property
    def hardware(self) -> dict[str, str]:
        return {"device": self.settings.device, "precision": self.settings.precision}

    def checkpoint(self) -> Path:
        """A file named for this job's settings, code and inputs, so that no other run resumes it.
        Those of other settings are removed: they are as large as three policies."""
        inputs = [checksum(path) for _, path in sorted(vars(self.input).items())]
        folder, name = self.output.policy.parent / "checkpoints", self.output.policy.stem
        current = folder / f"{name}.{fingerprint([self.identity, inputs])}.safetensors"
        for path in set(folder.glob(f"{name}.*.safetensors")) - {current}:
            path.unlink()
        return current


def _paths(files: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(
        **{k: Path(v) if isinstance(v, str) else [Path(p) for p in v] for k, v in files.items()}
    )


def _exit_with_parent(parent: int) -> None:
    """A job that outlived a killed Snakemake could overwrite the next run's output."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def run(stage: Callable[[Job], None], log_file: Path) -> None:
    """Read the job from standard input, as the rules send it: a line of settings, one of files."""
    threading.Thread(target=_exit_with_parent, args=[os.getppid()], daemon=True).start()
    declared, files = sys.stdin.readline(), json.loads(sys.stdin.readline())
    settings = json.loads(declared, object_hook=lambda values: SimpleNamespace(**values))
    job = Job(
        _paths(files["input"]),
        _paths(files["output"]),
        SimpleNamespace(**files["wildcards"]),
        settings,
        declared,
    )
    show_log(f"[{log_file.stem}] ", log_file)
    with log_file.with_name(f".{log_file.name}.lock").open("w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # on a cluster, an earlier copy may still be running
        try:
            stage(job)
        except KeyboardInterrupt:
            os._exit(130)
        except Exception as error:
            expected = isinstance(error, BertgramsError | OSError | sqlite3.OperationalError)
            log.error("error: %s", error if expected else traceback.format_exc())
            os._exit(1)
    sys.stdout.flush()
    os._exit(0)  # everything is on the disk, and unloading torch takes half a second
