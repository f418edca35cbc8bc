"""The manual's commands and programs, run as they stand in a checkout that is cut to toy size."""

import gzip
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support import make_project, manual_blocks, other_sentences, sentences

from bertgrams.shipped import merged, read_defaults

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
# These take minutes each, and test_workflow.py builds the same targets.
RUN_ELSEWHERE = re.compile(r"^snakemake -j8$|results/(report\.html|equal_diversity\.png)")
# Stops a benchmark once it has parsed its arguments, since the rest needs its data and hours.
PARSE_ONLY = """
import argparse, os, runpy, sys
parse = argparse.ArgumentParser.parse_args
argparse.ArgumentParser.parse_args = lambda parser: (parse(parser), os._exit(0))
sys.argv.pop(0)
sys.path.insert(0, os.path.dirname(sys.argv[0]))
runpy.run_path(sys.argv[0], run_name="__main__")
sys.exit("it parsed nothing")
"""


def commands(page):
    """With `$` before them, they stand among their output."""
    shown = re.findall(r"^\$ (.*)", "".join(manual_blocks(page, "console")), re.MULTILINE)
    return "".join(manual_blocks(page, "sh")).replace("\\\n", " ").splitlines() + shown


@pytest.fixture
def checkout(tmp_path, encoder_folder, judge_folder, index):
    """With the files that the manual names. The hub's models are folders of the same names."""
    for name in ("rules", "profiles", "presets", "workflow_scripts"):
        shutil.copytree(ROOT / name, tmp_path / name)
    shutil.copy(ROOT / "Snakefile", tmp_path)
    tiny = yaml.safe_load(
        (make_project(tmp_path, encoder_folder, judge_folder) / "tiny.yaml").read_text()
    )
    tiny |= {
        "teach": {"imitation_tokens": 500, "steps": 2, "batch": 4, "samples": 8},
        "jobs": {"threads": 1},
    }
    tiny["encoder"]["language"] = None
    (tmp_path / "config.yaml").write_text(json.dumps(merged(read_defaults(), tiny)))
    for preset in tmp_path.glob("presets/*"):
        preset.write_text("seed: 0")
    (tmp_path / "profiles/slurm/config.yaml").write_text("cores: 2")  # test_slurm.py has a real one
    for name in ("distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"):
        shutil.copytree(judge_folder, tmp_path / name)
    shutil.copytree(index, tmp_path / "index")
    corpus, fresh = sentences(900), sentences(3040)[3000:]
    for folder in ("novels", "pool"):
        (tmp_path / folder).mkdir()
    (tmp_path / "novels/one.txt").write_text("\n".join(corpus))
    for name in ("drafts", "chapter", "model-a", "prompts"):
        (tmp_path / f"{name}.txt").write_text("\n".join(fresh))
    for name, texts in ("pool/a", fresh + other_sentences(200)), ("model-b", fresh):
        pd.DataFrame({"text": texts}).to_json(
            tmp_path / f"{name}.jsonl", orient="records", lines=True
        )
    pd.DataFrame({"text": corpus}).to_parquet(tmp_path / "fiction.parquet")
    (tmp_path / "wikitext2.txt.gz").write_bytes(gzip.compress("\n".join(corpus).encode()))
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_its_commands_and_programs_run(checkout, page):
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(checkout / "workflow_scripts"),
        "HF_HUB_OFFLINE": "1",
        "OMP_NUM_THREADS": "1",
    }
    runs = [[sys.executable, "-c", code] for code in manual_blocks(page, "python")]
    for words in (shlex.split(line, comments=True) for line in commands(page)):
        if words[0] == "python":
            script = (
                ROOT / words[1] / "__main__.py" if (ROOT / words[1]).is_dir() else ROOT / words[1]
            )
            runs.append([sys.executable, "-c", PARSE_ONLY, script, *words[2:]])
        elif RUN_ELSEWHERE.search(shlex.join(words)):
            runs.append([*words, "--dry-run"])
        elif words[0] not in ("make", "pip"):  # CI and test_installed.py run those
            runs.append(words)
    for words in runs:
        done = subprocess.run(words, cwd=checkout, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{words}\n{done.stderr[-3000:]}"


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *(ROOT / "docs").glob("*.md")], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
