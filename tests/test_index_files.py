"""Nothing is lost, and nothing damaged is used."""

import errno
import json
import shutil
from pathlib import Path

import pytest
import safetensors.numpy
from support import fit, make_encoder, sentences

from bertgrams import BertgramsError, Scorer, evaluate
from bertgrams.index.folder import read_manifest
from bertgrams.policy.files import load_policy
from bertgrams.policy.training import Training

STORED = Path(__file__).parent / "stored" / "format1"
TEXT = "She opened the red door."


@pytest.fixture
def copy(index, tmp_path):
    return Path(shutil.copytree(index, tmp_path / "copy"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_saved_index_scores_alike_and_is_plain_safetensors(scorer, index):
    assert Scorer.load(index, precision="fp32").score(TEXT) == scorer.score(TEXT)
    arrays = safetensors.numpy.load_file(next(index.glob("centroids-*")))
    assert (arrays["vectors"] == scorer.index.centroids.vectors).all()


@pytest.mark.parametrize("version", ["format1", "format2"])
def test_stored_indexes_give_their_stored_scores_and_are_saved_whole(version, tmp_path):
    folder = STORED.with_name(version)
    Scorer.load(folder / "index", encoder=STORED / "encoder").save(tmp_path)
    assert {path.name for path in (folder / "index").glob("*-*")} <= set(contents(tmp_path))
    scorer = Scorer.load(tmp_path, precision="fp32")
    for expected in json.loads((folder / "scores.json").read_text()):
        (result,) = scorer.score(expected["text"])
        tokens = expected.pop("tokens", None)
        assert {name: getattr(result, name) for name in expected} == pytest.approx(
            expected, abs=1e-4
        )
        assert not tokens or [t.typicality for t in result.tokens] == pytest.approx(
            tokens, abs=1e-4
        )
        assert any(scorer.evidence(result))


def test_format_1_has_fluency_for_typicality_and_no_likeness(cli, tmp_path):
    scorer = Scorer.load(STORED / "index", encoder=STORED / "encoder")
    (result,) = scorer.score(TEXT)
    assert all((r.fluency, r.likeness) == (r.typicality, None) for r in (result, *result.tokens))
    assert "likeness" not in evaluate(scorer, {"a": sentences(5)}, judge=None)[0]
    (tmp_path / "a.txt").write_text(TEXT)
    given = STORED / "index", tmp_path / "a.txt", "--encoder", STORED / "encoder"
    assert json.loads(cli("score", *given))["likeness"] is None
    assert TEXT in cli("score", *given, "--format", "table")
    assert "likeness" not in cli("explain", *given)
    assert "format 1" in cli("info", STORED / "index")


def test_a_policy_and_a_checkpoint_of_format_1_still_open():
    policy, facts = load_policy(STORED / "policy.safetensors")
    assert Training(policy, 0.1, 0, STORED / "checkpoint.safetensors").step == facts["step"] == 10


@pytest.mark.parametrize(
    "part",
    ["manifest", "centroids", "bleu", "calibration", "likeness", "passages", "examples", "real"],
)
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: data[:-40] + b"#" + data[-39:]]
)
def test_a_damaged_file_is_refused_by_name(copy, part, damage):
    path = next(copy.glob(f"{part}*"))
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(BertgramsError, match=path.name):
        Scorer.load(copy)


def test_a_later_format_asks_for_an_upgrade(copy):
    manifest = json.loads((copy / "manifest.json").read_text()) | {"bertgrams_index": 99}
    (copy / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(BertgramsError, match="upgrade"):
        Scorer.load(copy)


def test_scoring_needs_no_corpus_sentences(copy):
    for path in copy.glob("*.parquet"):
        path.unlink()
    scorer = Scorer.load(copy)
    assert scorer.evidence(scorer.score(TEXT)[0]) == [None] * 6


def test_a_changed_encoder_or_tokenizer_is_refused(index, encoder_folder, tmp_path):
    with pytest.raises(BertgramsError, match="has changed"):
        Scorer.load(index, encoder=make_encoder(tmp_path / "retrained", seed=1))
    tokenizer = Path(shutil.copytree(encoder_folder, tmp_path / "renamed")) / "tokenizer.json"
    tokenizer.write_text(tokenizer.read_text().replace('"kettle"', '"teapot"'))
    with pytest.raises(BertgramsError, match="has changed"):
        Scorer.load(index, encoder=tokenizer.parent)


@pytest.mark.parametrize("writes", range(10))
def test_a_disk_that_fills_at_any_file_leaves_the_old_index(
    copy, encoder_folder, monkeypatch, writes
):
    other, before, left = (
        fit(sentences(60), k=2, encoder=encoder_folder),
        contents(copy),
        [writes],
    )

    def fsync(_):
        left[0] -= 1
        if left[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    with (
        monkeypatch.context() as patch,
        pytest.raises(BertgramsError, match=r"unchanged.*No space"),
    ):
        patch.setattr("os.fsync", fsync)
        other.save(copy)
    assert contents(copy) == before
    other.save(copy)
    assert read_manifest(copy)["k"] == 2
    assert len(contents(copy)) == len(before)


@pytest.mark.parametrize("name", ["thesis.txt", "manifest.json"])
def test_a_folder_that_is_not_an_index_is_never_touched(scorer, tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(BertgramsError, match="not an index"):
        scorer.save(tmp_path)
    assert contents(tmp_path) == {name: b"mine"}
