"""Nothing of the user's is overwritten, removed or opened to others, and errors give the cause."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import pytest
from huggingface_hub.errors import GatedRepoError
from support import command, fit, sentences, without_writer

from bertgrams import BertgramsError, Scorer, evaluate, hub
from bertgrams.privacy import privacy_mask

TEXTS = sentences(60)


@pytest.mark.parametrize("ending", ["> drafts/z.jsonl", "| tee drafts/z.jsonl"])
def test_score_passes_over_its_own_output(index, tmp_path, ending):
    (tmp_path / "drafts").mkdir()
    (tmp_path / "drafts/a.txt").write_text("\n".join(sentences(2500)))
    line = f"{sys.executable} -m bertgrams score '{index}' drafts/ --no-tokens {ending}"
    subprocess.run(line, shell=True, cwd=tmp_path, check=True, timeout=120, capture_output=True)
    assert len((tmp_path / "drafts/z.jsonl").read_text().splitlines()) == 2500


def test_a_page_replaces_only_an_earlier_page(cli, index, tmp_path):
    for name in ("a.txt", "b.txt"):
        (tmp_path / name).write_text(TEXTS[0])
    (tmp_path / "link.html").symlink_to(tmp_path / "a.txt")
    for page in (*(tmp_path / n for n in ("a.txt", "b.txt", "link.html")), index / "manifest.json"):
        before = page.read_bytes()
        assert "name another" in cli(
            "explain", index, tmp_path / "a.txt", "--html", page, fails=True
        )
        assert page.read_bytes() == before
    for _ in range(2):
        cli("explain", index, tmp_path / "a.txt", "--html", tmp_path / "page")


def test_a_private_corpus_stays_private_and_cleaning_spares_the_users_files(
    encoder_folder, tmp_path
):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS))
    (tmp_path / "a.txt").chmod(0o600)
    arguments = (
        "fit",
        "a.txt",
        "-o",
        "index",
        "--encoder",
        encoder_folder,
        *without_writer(tmp_path),
    )
    command(*arguments, cwd=tmp_path)
    Scorer.load(tmp_path / "index").save(tmp_path / "copy")
    made = [
        *tmp_path.glob("index*/**/*.parquet"),
        *tmp_path.glob("copy/*-*"),
        tmp_path / "index.work",
    ]
    assert len(made) > 15
    assert not any(path.stat().st_mode & 0o077 for path in made)

    work = tmp_path / "index.work"
    mine = {
        work / name
        for name in ("results/thesis.txt", "results/fit/main/x.parquet", "results/index/a")
    }
    for path in mine:
        path.write_text("mine")
    command(*arguments, "--clean", cwd=tmp_path)
    assert {path for path in work.rglob("*") if path.is_file()} == mine


@pytest.mark.parametrize(
    ("folder", "file", "mask"), [(0o755, 0o644, 0), (0o755, 0o640, 0o7), (0o700, 0o644, 0o77)]
)
def test_a_folder_keeps_a_file_private_too(folder, file, mask):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        Path(name, "a.txt").touch()
        Path(name, "a.txt").chmod(file)
        os.chmod(name, folder)
        assert privacy_mask([Path(name, "a.txt")]) == mask


def test_a_scorer_pickles_alike_until_its_index_changes(scorer, encoder_folder, tmp_path):
    scorer.save(tmp_path)
    for own in (scorer, Scorer.load(tmp_path, precision="fp32")):
        before, expected = pickle.dumps(own), own.score(TEXTS)
        assert pickle.dumps(own) == before
        assert pickle.loads(before).score(TEXTS) == expected
    assert before == pickle.dumps(Scorer.load(tmp_path, precision="fp32"))
    fit(TEXTS, encoder=encoder_folder).save(tmp_path)
    assert before != pickle.dumps(Scorer.load(tmp_path, precision="fp32"))
    with pytest.raises(BertgramsError, match="has been replaced"):
        pickle.loads(before)


MAP = """
import functools, sys, datasets, torch
from bertgrams import Scorer
from support import typicality_column
torch.set_num_threads(2)
scorer, texts = Scorer.load(sys.argv[1]), [f"She opened door {n}." for n in range(2000)]
expected = [result.typicality for result in scorer.score(texts)]
column = functools.partial(typicality_column, scorer)
rows = datasets.Dataset.from_dict({"text": texts}).map(column, batched=True, num_proc=2)
assert max(abs(a - b) for a, b in zip(rows["score"], expected)) < 0.02
print(datasets.fingerprint.Hasher.hash(scorer))
"""


def test_datasets_maps_in_two_processes_and_hashes_alike_in_another_run(index):
    datasets = pytest.importorskip("datasets")
    found = subprocess.check_output(
        [sys.executable, "-c", MAP, index], text=True, timeout=120, cwd=Path(__file__).parent
    )
    assert found.strip() == datasets.fingerprint.Hasher.hash(Scorer.load(index))


def test_a_gated_model_is_called_that(monkeypatch):
    def download(*_, local_files_only, **__):
        response = Mock(headers={})
        raise OSError if local_files_only else GatedRepoError("401", response=response)

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    with pytest.raises(BertgramsError, match=r"is gated.*hf auth login"):
        hub.model_folder("owner/name")


def test_a_sentencepiece_model_alone_names_what_it_needs(encoder_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(encoder_folder, tmp_path / "model")
    (folder / "tokenizer.json").rename(folder / "spm.model")
    monkeypatch.setattr(hub, "find_spec", lambda _: None)
    with pytest.raises(BertgramsError, match="pip install sentencepiece protobuf"):
        fit(TEXTS, encoder=folder)


def test_a_judge_with_no_start_or_end_token_is_refused(scorer, judge_folder, tmp_path):
    folder = shutil.copytree(judge_folder, tmp_path / "judge")
    config = json.loads((folder / "tokenizer_config.json").read_text())
    (folder / "tokenizer_config.json").write_text(
        json.dumps(config | {"bos_token": None, "eos_token": None})
    )
    with pytest.raises(BertgramsError, match="no start or end token"):
        evaluate(scorer, {"a": TEXTS}, judge=str(folder))
