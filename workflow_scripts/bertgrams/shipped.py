"""The files that ship with the library: the workflow, its defaults and its presets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

PACKAGE = Path(__file__).parent


def workflow_root() -> Path:
    """The folder with the Snakefile: inside the installed package, or the checkout."""
    return PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parents[1]


def merged(base: Any, overlay: Any) -> Any:
    if not (isinstance(base, Mapping) and isinstance(overlay, Mapping)):
        return overlay
    return {**base} | {key: merged(base.get(key), value) for key, value in overlay.items()}


def read_defaults() -> dict[str, Any]:
    return yaml.safe_load((workflow_root() / "config.yaml").read_bytes())


def read_preset(name: str) -> dict[str, Any]:
    return yaml.safe_load((workflow_root() / "presets" / f"{name}.yaml").read_bytes())
