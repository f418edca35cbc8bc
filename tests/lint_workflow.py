"""Snakemake's lint, less one point: rules share the package's environment, and name none."""

import subprocess
import sys

command = [sys.executable, "-m", "snakemake", "--lint", "--config", "corpus=README.md"]
report = subprocess.run(command, capture_output=True, text=True, check=False).stderr
points = {line.strip() for line in report.splitlines() if line.startswith("    * ")}
expected = {"* Specify a conda environment or container for each rule.:"}
sys.exit(0 if points == expected else report)
