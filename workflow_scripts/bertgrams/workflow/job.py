"""Running one stage script: its files and settings, its log, and its failures."""

import json
import os
import sqlite3
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bertgrams.errors import BertgramsError
from bertgrams.locking import lock
from bertgrams.privacy import new_files_masked
from bertgrams.progress import log, show_log
from bertgrams.settings import Settings
from bertgrams.storage import checksum, fingerprint
from bertgrams.workflow.child import end_with_parent
from bertgrams.workflow.ledger import ledger_of, note_outputs


class Files(dict[str, Any]):
    """A rule's paths, or lists of paths, by name."""

    @classmethod
    def of(cls, names: dict[str, str | list[str]]) -> Files:
        return cls(
            {k: Path(v) if isinstance(v, str) else [*map(Path, v)] for k, v in names.items()}
        )

    def __getattr__(self, name: str) -> Any:
        return self[name]


@dataclass
class Job:
    input: Files
    output: Files
    sources: dict[str, list[str]]  # where each corpus is, which is not part of its identity
    wildcards: dict[str, str]
    settings: Settings  # only those that the rule declares
    values: dict[str, Any]  # what the rule worked out, such as the number of shards
    identity: str  # of the settings, the values and the code

    @property
    def hardware(self) -> dict[str, str]:
        return {"device": self.settings.device, "precision": self.settings.precision}

    @contextmanager
    def checkpoint(self) -> Iterator[Path]:
        """A file named for this job's settings, code and inputs, so that no other run resumes it.
        It is removed when the block ends well, so write the outputs inside the block."""
        named = (own for _, own in sorted(self.input.items()))
        inputs = [checksum(p) for own in named for p in (own if isinstance(own, list) else [own])]
        first = next(iter(self.output.values()))
        folder, name = first.parent / "checkpoints", first.stem
        current = folder / f"{name}.{fingerprint([self.identity, inputs])}.safetensors"
        for path in set(folder.glob(f"{name}.*.safetensors")) - {current}:
            path.unlink()
        yield current
        current.unlink(missing_ok=True)


def run(stage: Callable[[Job], None], log_file: Path) -> None:
    """Read the job from standard input, as the rules send it: a line of settings, one of files."""
    end_with_parent(os.getppid())
    identity, files = sys.stdin.readline(), json.loads(sys.stdin.readline())
    declared = json.loads(identity)
    job = Job(
        Files.of(files["input"]),
        Files.of(files["output"]),
        files["sources"],
        files["wildcards"],
        Settings.partial(declared["settings"]),
        declared["values"],
        identity,
    )
    # On a cluster, an earlier copy of the job may still be running.
    with new_files_masked(files["mask"]), lock(ledger_of(log_file)) as ledger:
        show_log(f"[{log_file.stem}] ", log_file)
        note_outputs(ledger, files["output"].values())
        try:
            stage(job)
        except KeyboardInterrupt:
            os._exit(130)
        except Exception as error:
            expected = isinstance(error, BertgramsError | OSError | sqlite3.OperationalError)
            for line in f"error: {error if expected else traceback.format_exc()}".splitlines():
                log.error("%s", line)  # each with the job's name before it
            os._exit(1)
    sys.stdout.flush()
    os._exit(0)  # everything is on the disk, and unloading torch takes half a second
