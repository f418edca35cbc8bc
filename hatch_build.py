"""Carry the workflow inside the wheel. An editable install uses the checkout's own."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

WORKFLOW = [
    "Snakefile",
    "config.yaml",
    "rules/*",
    "presets/*",
    "profiles/*/*",
    "workflow_scripts/*.py",
    "workflow_scripts/*/*.py",
]


class BundleWorkflow(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        for pattern in WORKFLOW if version != "editable" else []:
            for file in (f for f in root.glob(pattern) if f.parent.name != "bertgrams"):
                build_data["force_include"][str(file)] = (
                    f"bertgrams/bundled/{file.relative_to(root)}"
                )
