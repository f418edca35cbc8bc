"""An exported index scores well, and sentences cannot be rebuilt from it."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file
from scipy.spatial.distance import cdist
from support import fit, make_encoder, sentences

from bertgrams import BertgramsError, Scorer, evaluate
from bertgrams.adapters import Reward
from bertgrams.cli.main import main
from bertgrams.fitting.export import export_index, merge_small
from bertgrams.index.centroids import Centroids

TEXTS = random.Random(0).sample(sentences(5000), 5000)
SECRET = "The miller hid 7 coins @ the hill."
STORED = Path(__file__).parent / "stored/format1"


@pytest.fixture(scope="module")
def folders(encoder_folder, tmp_path_factory):
    whole, shared = (tmp_path_factory.mktemp("export") / name for name in ("whole", "shared"))
    others = [" ".join(text.split()[::-1]) for text in TEXTS[:200]]
    options = {"k": 100, "encoder": encoder_folder, "against": others, "precision": "fp32"}
    fit([*TEXTS[:1500], SECRET], **options).save(whole)
    assert main(["export", str(whole), "-o", str(shared)]) == 0
    return whole, shared


def test_merged_centroids_are_the_means_of_at_least_five_tokens():
    rng = np.random.default_rng(0)
    sizes, counts = np.array([0, 3, 1, 12, 30]), np.r_[1, 1, 2, 5, rng.integers(1, 7, 42)]
    old = Centroids.of(rng.normal(size=(46, 4)), sizes)
    new, merged, rows = merge_small(old, counts)
    assert merged.min() >= 5
    assert (rows[:3] == -1).all()
    assert (new.words[rows[3:]] == old.words[3:]).all()
    for row, vector in enumerate(new.vectors):
        assert merged[row] == counts[rows == row].sum()
        assert vector == pytest.approx(
            np.average(old.vectors[rows == row], 0, counts[rows == row]), abs=2e-3
        )


def test_it_holds_no_sentence_ngram_hash_or_rare_word(folders):
    whole, shared = (Scorer.load(folder) for folder in folders)
    assert set(shared.index.parts) == {"centroids", "calibration", "likeness"}
    assert whole.index.manifest["corpus"]["fingerprint"] not in json.dumps(shared.index.manifest)
    assert shared.index.counts.min() >= 5
    arrays = {k: v for path in folders[1].glob("*.safetensors") for k, v in load_file(path).items()}
    whole_numbers = {name for name, array in arrays.items() if array.dtype.kind in "iu"}
    assert {n for n in whole_numbers if not n.startswith("probe")} == {
        "sizes",
        "counts",
        "band_edges",
    }
    assert [any(t.unseen for t in s.score(SECRET)[0].tokens) for s in (whole, shared)] == [
        False,
        True,
    ]


def rebuilt(scorer, candidates):
    """The strongest attack on centroids: guess whole sentences, and keep those for which some
    token's vector is a centroid, as it is where that centroid has no other token."""
    pieces = scorer.tokenizer.encode(candidates)
    gaps = cdist(scorer.encoder.embed(pieces).float(), scorer.index.centroids.vectors).min(1)
    return pieces.sums(gaps < 0.01) > 0


def test_sentences_can_be_rebuilt_from_the_index_and_not_from_its_export(folders):
    whole, shared = (Scorer.load(folder, precision="fp32") for folder in folders)
    guesses = [*TEXTS[:300], SECRET]
    assert rebuilt(whole, guesses).mean() > 0.3
    assert not rebuilt(whole, TEXTS[2000:2300]).any()
    assert not rebuilt(shared, guesses).any()


def test_it_is_calibrated_again_and_still_finds_faults(folders):
    scorer = Scorer.load(folders[1])
    results = scorer.score(TEXTS[2000:])
    for name in ("fluency", "likeness", "typicality"):
        assert 0.03 <= np.mean([getattr(r, name) < 0.05 for r in results]) <= 0.07
    (shuffled,) = scorer.score("River the opened by door red miller the the.")
    assert (shuffled.bleu, shuffled.typicality < 0.02) == (None, True)
    honest, cheated = Reward(folders[1])([TEXTS[2000], "the " * 12])
    assert honest > 2 * cheated


def test_near_duplicates_are_left_out_together_and_a_backgrounds_rare_words_are_not_shared(
    tmp_path,
):
    own, encoder = TEXTS[:300], make_encoder(tmp_path / "encoder", width=256)
    corpus = [*own, *(text[:-1] for text in own), *(f"- {text}" for text in own)]
    whole = fit(corpus, encoder=encoder, against=[*TEXTS[:50], "7"])
    export_index(whole.index, whole.encoder, tmp_path / "shared")
    shared = Scorer.load(tmp_path / "shared")
    assert np.mean([result.fluency < 0.05 for result in shared.score(TEXTS[2000:2500])]) < 0.09
    seven, eight = whole.tokenizer.encode(["7", "8"]).ids
    words = [scorer.index.likeness["background_words"] for scorer in (whole, shared)]
    assert [own[seven] == own[eight] for own in words] == [False, True]


def test_commands_work_without_bleu_and_what_needs_the_text_says_so(cli, folders, tmp_path):
    whole, shared = folders
    (tmp_path / "a.txt").write_text("\n".join(TEXTS[2000:2009]))
    for style in ("table", "csv", "jsonl"):
        assert TEXTS[2000] in cli("score", shared, tmp_path / "a.txt", "--format", style)
    assert "BLEU" not in cli("explain", shared, TEXTS[0])
    cli("explain", shared, TEXTS[0], "--html", tmp_path / "a.html")
    assert "was exported" in cli("info", shared)
    assert "was exported" in cli(
        "evaluate", shared, tmp_path / "a.txt", "--judge", "none", fails=True
    )
    assert "was exported" in cli("export", shared, "-o", tmp_path / "again", fails=True)
    assert "the index itself" in cli("export", whole, "-o", whole, fails=True)
    with pytest.raises(BertgramsError, match="no bleu: it was exported"):
        Reward(shared, "bleu")
    row, _ = evaluate(Scorer.load(shared), {"a": TEXTS[:9]}, real=TEXTS[9:18], judge="none")
    assert not {"bleu", "copied", "rouge1", "gpt2_ppl"} & set(row)


def test_format_1_is_exported_if_it_has_enough_held_out_text(cli, tmp_path, monkeypatch):
    arguments = "export", STORED / "index", "-o", tmp_path, "--encoder", STORED / "encoder"
    assert "has 5 held-out sentences of the 200" in cli(*arguments, fails=True)
    monkeypatch.setattr("bertgrams.fitting.export.MIN_HELD_OUT", 5)
    cli(*arguments)
    (result,) = Scorer.load(tmp_path).score(TEXTS[0])
    assert (result.bleu, result.likeness, result.typicality) == (None, None, result.fluency)
