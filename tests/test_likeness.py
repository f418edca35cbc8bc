"""Likeness: its signals against their definitions, and where its background comes from."""

import shutil
from collections import Counter

import numpy as np
import pytest
import torch
from nltk import ngrams
from safetensors.torch import load_file as load_tensors
from safetensors.torch import save_file
from sklearn.metrics import roc_auc_score
from support import fit, sentences
from transformers import AutoModelForCausalLM, AutoTokenizer

from bertgrams import BertgramsError, Scorer, evaluate
from bertgrams.adapters import Reward
from bertgrams.encoder.model import Encoder
from bertgrams.fitting import writer
from bertgrams.fitting.background import measure_background
from bertgrams.fitting.contrast import contrast
from bertgrams.index.bleu import BleuTable
from bertgrams.index.likeness import Likeness, corpus_signals
from bertgrams.readers.records import Record
from bertgrams.settings import load_settings
from bertgrams.shipped import read_preset
from bertgrams.storage import map_arrays
from bertgrams.text.normalise import normalise
from bertgrams.text.ragged import Ragged

TEXTS = sentences(4000)
OURS, THEIRS = (
    [t for t in TEXTS if (" red " in t or "boat" in t) == side] for side in (True, False)
)
GERMAN = [f"Der Müller hat am {n}. Tag die rote Tür geöffnet und ist gegangen." for n in range(60)]


def test_words_and_phrases_equal_counting_by_hand():
    corpus, asked = [[1, 2, 3, 1, 2], [1, 2, 0], [3, 3]], [1, 2, 3, 4]
    seen = Counter(gram for ids in corpus for n in (1, 2, 3) for gram in ngrams(ids, n))
    general, expected = np.array([0.4, 0.3, 0.1, 0.1, 0.1]), []
    for t, word in enumerate(asked):
        chance = alone = (seen[word,] + 8 * general[word]) / (10 + 8)
        for before in (tuple(asked[t - n : t]) for n in (1, 2) if n <= t):
            prior = 3 * seen[before] ** 0.75 + 1
            chance = (seen[*before, word] + prior * chance) / (seen[before] + prior)
        expected.append([np.log(alone / general[word]), np.log(chance / alone), 0])
    batch = Ragged.of([[3, 1], asked])  # one sentence is no context for the next
    counts = BleuTable.fit(Ragged.of(corpus)).counts(batch, 3)
    found = corpus_signals(batch, counts, np.zeros(6), general, [10, 4])
    assert found[2:] == pytest.approx(np.array(expected))


def test_a_background_shows_what_sets_the_corpus_apart(encoder_folder):
    def auc(name, **options):
        results = fit(OURS[:500], k=4, encoder=encoder_folder, **options).score(
            OURS[500:700] + THEIRS[-200:]
        )
        return roc_auc_score(np.arange(400) < 200, [getattr(r, name) for r in results])

    assert auc("likeness", against=THEIRS[:2500]) > auc("likeness") + 0.03
    assert auc("likeness", against=THEIRS[:2500]) > auc("fluency") + 0.2


def test_another_background_goes_in_without_the_corpus(encoder_folder):
    first, second = (
        fit(OURS[:200], k=4, encoder=encoder_folder, against=THEIRS[n:][:99]) for n in (0, 99)
    )
    own = map_arrays(first.index.parts["own_side"])
    swapped = contrast(own, measure_background(first.encoder, map(Record, THEIRS[99:198]), "en"))
    assert swapped.keys() == second.index.likeness.keys()
    for name, array in swapped.items():
        np.testing.assert_allclose(array, second.index.likeness[name], atol=1e-5)


def test_a_sentences_own_pull_on_the_direction_is_taken_out(encoder_folder):
    scorer = fit(OURS[:80], k=4, encoder=encoder_folder, against=THEIRS[:99])
    own = map_arrays(scorer.index.parts["own_side"])
    background = measure_background(scorer.encoder, map(Record, THEIRS[:99]), "en")
    rest = {name: own[name][1:] for name in ("trained_vectors", "trained_folds")}
    exact = contrast(own | rest, background)["direction"] - scorer.index.likeness["direction"]
    (pull,) = Likeness(scorer.index.likeness).own_pull(own["trained_vectors"][:1])
    assert np.linalg.norm(pull - exact) < 0.25 * np.linalg.norm(exact)


def test_the_writer_follows_stock_transformers(judge_folder, monkeypatch):
    monkeypatch.setattr(writer, "TEMPERATURE", 1e-5)
    model, tokenizer = (
        k.from_pretrained(judge_folder) for k in (AutoModelForCausalLM, AutoTokenizer)
    )
    written = writer.write_background(judge_folder, 2)
    banned = [n for n in range(len(tokenizer)) if not n or "\n" in tokenizer.decode([n])]
    for number in (0, 7):
        ids = tokenizer(tokenizer.eos_token + writer.CUES[number], return_tensors="pt").input_ids
        found = model.generate(ids, max_new_tokens=writer.TOKENS, suppress_tokens=banned)
        assert written[2 * number + 1] == tokenizer.decode(found[0, ids.shape[1] :])


def test_the_background_is_seeded_written_once_and_only_for_english(
    scorer, encoder_folder, judge_folder, monkeypatch
):
    assert writer.write_background(judge_folder, 1) == writer.write_background(judge_folder, 1)
    monkeypatch.delattr(writer, "write_background")
    options = {"encoder": encoder_folder, "background": {"writer": str(judge_folder), "samples": 4}}
    assert "text by judge" in fit(TEXTS[:50], **options).index.manifest["background"]
    assert "frequencies alone" in fit(GERMAN, **options).index.manifest["background"]


def test_a_fit_without_a_network_says_that_it_has_no_background(
    encoder_folder, monkeypatch, caplog
):
    def offline(*_, **__):
        raise OSError("no network")

    monkeypatch.setattr("huggingface_hub.snapshot_download", offline)
    monkeypatch.setattr("bertgrams.progress.log.propagate", True)
    assert (
        "frequencies alone"
        in Scorer.fit(TEXTS[:50], encoder=encoder_folder).index.manifest["background"]
    )
    assert "no background text" in caplog.text


def test_another_language_stops_the_default_encoder_before_it_embeds(encoder_folder, monkeypatch):
    preset = read_preset("fit")
    assert load_settings(preset).encoder.language == load_settings().encoder.language == "en"
    preset["encoder"]["name"] = str(encoder_folder)
    monkeypatch.setattr("bertgrams.shipped.read_preset", lambda _: preset)
    monkeypatch.delattr(Encoder, "embed")
    with pytest.raises(BertgramsError, match=r"in German.*--encoder \S*german-cased --language de"):
        fit(GERMAN, precision="fp32")  # in 8 bits, loading embeds a few sentences as a check


@pytest.mark.parametrize("name", ["de", "de-DE", "de_AT", "german", "German", "deu"])
def test_a_language_is_understood_however_it_is_named(name):
    assert load_settings({"reading": {"language": name}}).reading.language == "de"


def test_the_scores_reach_evaluate_the_trainers_and_info(cli, scorer, index):
    row, _ = evaluate(scorer, {"a": TEXTS[3000:3020]}, judge=None)
    for name in ("fluency", "likeness"):
        values = [getattr(result, name) for result in scorer.score(TEXTS[3000:3020])]
        assert row[name] == pytest.approx(np.mean(values))
        assert Reward(index, name)(TEXTS[3000:3020]) == pytest.approx(values, abs=0.02)
    assert "cannot see case, accents, rare characters" in cli("info", index)


def test_unseen_words_are_graded_and_unreadable_text_is_near_zero(scorer):
    tokens = [
        result.tokens[-2] for result in scorer.score(f"She opened the {n}." for n in range(9))
    ]
    assert all(token.unseen for token in tokens)
    assert len({round(token.fluency, 6) for token in tokens}) == 9
    assert max(r.typicality for r in scorer.score(["😀🎉🔥", "😀 🎉 🔥 😀", "a" * 5000])) < 0.005


def test_ligatures_are_letters_except_to_format_1(scorer):
    assert normalise("satis\ufb01ed \u017fo").text == "satisfied so"
    assert normalise("satis\ufb01ed", 1).text == "satis\ufb01ed"
    plain, joined = scorer.score(["She was satisfied.", "She was satis\ufb01ed."])
    assert (plain.typicality, joined.tokens[-1].end) == (joined.typicality, len(joined.text))


def test_a_model_with_no_tokenizer_or_with_nan_weights_is_refused(
    encoder_folder, judge_folder, scorer, tmp_path
):
    encoder, judge = (shutil.copytree(f, tmp_path / f.name) for f in (encoder_folder, judge_folder))
    weights = load_tensors(encoder / "model.safetensors")
    save_file({k: w * torch.nan for k, w in weights.items()}, encoder / "model.safetensors")
    with pytest.raises(BertgramsError, match="NaN"):
        fit(TEXTS[:50], encoder=encoder)
    for folder in (encoder, judge):
        (folder / "tokenizer.json").unlink()
    with pytest.raises(BertgramsError, match=f"{encoder.name}' has no tokenizer"):
        fit(TEXTS[:50], encoder=encoder)
    with pytest.raises(BertgramsError, match=f"{judge.name}' has no tokenizer"):
        evaluate(scorer, {"a": TEXTS[:9]}, judge=str(judge))
