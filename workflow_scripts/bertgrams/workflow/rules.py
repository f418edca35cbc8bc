"""What every rule has in the same way: `params`, `resources`, logs and the shell command."""

import json
import math
import operator
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

from bertgrams.index.folder import index_fingerprint
from bertgrams.settings import Settings
from bertgrams.shipped import merged
from bertgrams.workflow.fingerprints import code_fingerprint
from bertgrams.workflow.plan import Source

# Through `shell`, because `script` watches one file's time: a fix to the library would rerun
# nothing, and a new checkout everything.
RUN_STAGE = "exec {params.command:q} {log:q} <<< {params.settings:q}$'\\n'{params.files:q}"
Amount = float | Callable[[Any], float]  # a number, or one from the job's wildcards


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _value(value: Any, wildcards: Any) -> Any:
    return value(wildcards) if callable(value) else value


def forget_replaced_index(stamp: Path) -> None:
    """Remove the stamp if the index beside it is not the one that the workflow built."""
    if stamp.exists() and stamp.read_text("utf-8").strip() != index_fingerprint(stamp.parent):
        stamp.unlink()


@dataclass
class Stages:
    folder: Path  # workflow_scripts
    settings: Settings
    sources: dict[str, Source]

    def __post_init__(self) -> None:
        found = self.folder.glob("*/*.py")
        self.scripts = {path.stem: path for path in found if path.parent.name != "bertgrams"}

    def _declared(self, keys: Iterable[str], without: Iterable[str]) -> dict[str, Any]:
        def tree(dotted: Iterable[str]) -> Any:
            nested = (key.partition(".") for key in dotted)
            return reduce(merged, ({a: {b: True} if b else True} for a, _, b in nested), {})

        return self.settings.model_dump(include=tree(keys), exclude=tree(without))

    def params(
        self,
        rule: str,
        *keys: str,
        without: Sequence[str] = (),
        reads: Sequence[str] = (),
        **values: Any,
    ) -> dict[str, Any]:
        """The script of the rule's name sees the settings named by `keys`, less those `without`,
        the sources that it `reads`, and `values`. It reruns when one of those changes, or the
        code that it imports. Sources count by their content, not by their names."""
        script, sources = self.scripts[rule], {name: self.sources[name] for name in reads}

        def settings(wildcards: Any) -> str:
            tracked = {
                "settings": self._declared(keys, without),
                "values": {name: _value(value, wildcards) for name, value in values.items()},
                "sources": [source.fingerprint for source in sources.values()],
                "code": code_fingerprint(script),
            }
            return json.dumps(tracked, sort_keys=True)

        def files(wildcards: Any, input: Any, output: Any) -> str:
            named = {"input": input, "output": output, "wildcards": wildcards}
            places = {name: source.files or source.locations for name, source in sources.items()}
            found = {kind: dict(paths.items()) for kind, paths in named.items()}
            mask = reduce(operator.or_, (source.privacy for source in self.sources.values()))
            return json.dumps(found | {"sources": places, "mask": mask}, default=str)

        # Snakemake does not track a parameter whose function takes `input`.
        command = [sys.executable, self.folder / "run_stage.py", script]
        return {"settings": settings, "files": files, "command": lambda wildcards, input: command}

    def add_logs(self, rules: Any) -> None:
        """Give each rule that has a script a log and a benchmark file, named for its job."""
        for name in self.scripts:
            rule = getattr(rules, name).rule
            wildcards = sorted(rule.wildcard_names)
            job = ".".join([name, *(f"{{{wildcard}}}" for wildcard in wildcards)])
            rule.log_modifier = rule.benchmark_modifier = rule.output_modifier  # a module's prefix
            rule.set_log(f"results/logs/{job}.log")
            rule.benchmark = f"results/benchmarks/{job}.tsv"

    def resources(self, mem_mb: Amount, minutes: Amount, gpu: bool = False) -> dict[str, Any]:
        """Minutes are for two cores without bf16. Each retry asks for as much again."""

        def scaled(amount: Amount) -> Callable[[Any, int], int]:
            return lambda wildcards, attempt: math.ceil(attempt * _value(amount, wildcards))

        wanted: dict[str, Any] = {"mem_mb": scaled(mem_mb), "runtime": scaled(minutes)}
        return wanted | ({"gpu": 1} if gpu and self.settings.device.startswith("cuda") else {})
