"""The wheel and a git URL, away from the checkout and with no network at run time."""

import os
import subprocess
import sys
import sysconfig
import venv

import pytest
from support import make_project, without_writer

from bertgrams.workflow.home import workflow_root


def files_in(folder):
    return {
        path: path.stat().st_mtime_ns
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_run_and_fit_write_only_to_the_working_folder(
    tmp_path, encoder_folder, judge_folder, source
):
    package, environment = f"git+{workflow_root().as_uri()}", tmp_path / "environment"
    if source == "wheel":  # by way of the source archive, which must be complete too
        subprocess.run([sys.executable, "-m", "build", "-o", tmp_path, workflow_root()], check=True)
        package = next(tmp_path.glob("*.whl"))
    venv.create(environment, symlinks=True)
    python = environment / "bin/python"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", package],
        check=True,
    )
    # The dependencies are borrowed. A path added like this does not bring the editable install.
    packages = next(environment.glob("lib/*/site-packages"))
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    project, before = (
        make_project(tmp_path / "project", encoder_folder, judge_folder),
        files_in(environment),
    )
    target, no_background = "results/fit/main/bleu.safetensors", without_writer(tmp_path)
    for arguments in (
        ["run", "-j2", target, "--configfile", "presets/paper.yaml", "tiny.yaml"],
        [
            "fit",
            "corpus.txt",
            "-o",
            "index",
            "--encoder",
            encoder_folder,
            "--clean",
            *no_background,
        ],
        ["explain", "index", "She opened the door.", "--html", "page.html"],
    ):
        offline = os.environ | {"HF_HUB_OFFLINE": "1"}
        subprocess.run(
            [environment / "bin/bertgrams", *arguments], cwd=project, env=offline, check=True
        )
    assert (project / target).stat().st_size
    assert not (project / "index.work").exists()
    assert "opened" in (project / "page.html").read_text()
    assert files_in(environment) == before
    for pattern in ("profiles/*/*.yaml", "rules/*.smk", "workflow_scripts/*/*.py"):
        wanted, found = (
            {path.relative_to(root) for path in root.glob(pattern)}
            for root in (workflow_root(), packages / "bertgrams/bundled")
        )
        assert found
        assert found == {path for path in wanted if "bertgrams" not in path.parts}
