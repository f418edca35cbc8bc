"""The README's examples, run as they stand, on the toy corpus and with the real models."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import sentences

ROOT = Path(__file__).parents[1]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)


@pytest.mark.slow
def test_the_examples_run(tmp_path):
    (tmp_path / "novels").mkdir()
    (tmp_path / "novels/one.txt").write_text("\n".join(sentences(200)))
    (tmp_path / "drafts.txt").write_text("\n".join(sentences(9, seed=1)))
    commands = [
        line
        for block in blocks("sh")
        for line in block.splitlines()
        if line.startswith("bertgrams ")
    ]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}, "text": True}
    assert len(commands) >= 4
    for line in commands:
        assert subprocess.check_output(line, shell=True, **options).strip()
    for code in blocks("python"):
        assert subprocess.check_output([sys.executable, "-c", code], **options).strip()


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
