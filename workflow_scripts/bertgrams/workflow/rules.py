"""The `params`, `resources` and shell command that every rule builds in the same way."""

import json
import math
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bertgrams.settings import Settings
from bertgrams.workflow.fingerprints import code_fingerprint

# Through `shell`, because `script` watches one file's time: a fix to the library would rerun
# nothing, and a new checkout everything.
RUN_STAGE = "exec {params.command:q} {log:q} <<< {params.settings:q}$'\\n'{params.files:q}"
Amount = float | Callable[[Any], float]  # a number, or one from the job's wildcards


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _value(value: Any, wildcards: Any) -> Any:
    return value(wildcards) if callable(value) else value


@dataclass
class Stages:
    scripts: Path
    settings: Settings

    def params(self, script: str, *keys: str, sources: Any = None, **values: Any) -> dict[str, Any]:
        """A stage sees only the settings named by `keys` (the last part of a dotted key is its
        name) and `values`. It reruns when one of those, or the code that it imports, changes.

        `sources` are paths outside the workflow; their content is tracked, not their names.
        """
        (path,) = (p for p in self.scripts.glob(f"*/{script}.py") if p.parent.name != "bertgrams")
        everything = self.settings.model_dump()

        def setting(key: str) -> Any:
            section, _, name = key.partition(".")
            return everything[section][name] if name else everything[section]

        def settings(wildcards: Any) -> str:
            found = {key.split(".")[-1]: setting(key) for key in keys}
            found |= {name: _value(value, wildcards) for name, value in values.items()}
            return json.dumps(found | {"code": code_fingerprint(path)}, sort_keys=True)

        def files(wildcards: Any, input: Any, output: Any) -> str:
            inputs = dict(input.items()) | (_value(sources, wildcards) or {})
            named = {"input": inputs, "output": dict(output.items())}
            return json.dumps(named | {"wildcards": dict(wildcards.items())}, default=str)

        # Snakemake does not track a parameter whose function takes `input`.
        return {
            "settings": settings,
            "files": files,
            "command": lambda wildcards, input: [
                sys.executable,
                self.scripts / "run_stage.py",
                path,
            ],
        }

    def resources(self, mem_mb: Amount, minutes: Amount, gpu: bool = False) -> dict[str, Any]:
        """Minutes are for two cores without bf16. Each retry asks for as much again."""

        def scaled(amount: Amount) -> Callable[[Any, int], int]:
            return lambda wildcards, attempt: math.ceil(attempt * _value(amount, wildcards))

        wanted: dict[str, Any] = {"mem_mb": scaled(mem_mb), "runtime": scaled(minutes)}
        return wanted | ({"gpu": 1} if gpu and self.settings.device.startswith("cuda") else {})
