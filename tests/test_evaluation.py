import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nltk import ngrams
from nltk.translate.bleu_score import SmoothingFunction, corpus_bleu
from rouge_score.rouge_scorer import RougeScorer
from scipy import stats
from support import fit, sentences
from transformers import AutoModelForCausalLM, AutoTokenizer

from bertgrams import BertgramsError, evaluate
from bertgrams.evaluation.comparison import _kept
from bertgrams.evaluation.diversity import distinct_ngrams
from bertgrams.evaluation.intervals import bootstrap, subsample
from bertgrams.evaluation.perplexity import Judge
from bertgrams.evaluation.rouge import rouge
from bertgrams.paper.frontier import against_tempering
from bertgrams.text.ngrams import repeated
from bertgrams.text.ragged import Ragged

NEW = sentences(3080)[3000:]


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.01)])
def test_perplexity_equals_stock_transformers(judge_folder, precision, tolerance):
    model, tokenizer = (
        kind.from_pretrained(judge_folder) for kind in (AutoModelForCausalLM, AutoTokenizer)
    )
    texts, total, count = [*NEW[:20], NEW[0], "", NEW[1][:9]], 0, 0
    for text in filter(None, texts):
        ids = torch.tensor([[tokenizer.bos_token_id, *tokenizer(text).input_ids]])
        total = total + model(ids, labels=ids).loss.item() * (ids.numel() - 1)
        count = count + ids.numel() - 1
    found = Judge(str(judge_folder), precision=precision).perplexity(texts)
    assert found == pytest.approx(np.exp(total / count), rel=tolerance)


@given(st.lists(st.lists(st.integers(0, 3), max_size=9), min_size=1), st.integers(1, 4))
def test_distinct_and_repeated_ngrams_equal_counting_by_hand(samples, n):
    each = [list(ngrams(pieces, n)) for pieces in samples]
    pooled = [gram for grams in each for gram in grams]
    assert distinct_ngrams(Ragged.of(samples), n) == len(set(pooled)) / max(len(pooled), 1)
    assert repeated(Ragged.of(samples), n).sum() == sum(
        len(grams) - len(set(grams)) for grams in each
    )


def test_intervals_are_as_wide_as_the_true_spread():
    rng = np.random.default_rng(0)
    values = rng.normal(size=400)
    _, low, high = bootstrap(values[None], lambda sums: sums[0] / 400, rng)
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert (low, high) == pytest.approx(expected, abs=0.01)
    draws = [Ragged.of((rng.zipf(1.3, (200, 8)) % 5000).tolist()) for _ in range(100)]
    _, low, high = subsample(200, lambda rows: distinct_ngrams(draws[0][rows], 2), rng)
    assert high - low == pytest.approx(
        2 * 1.96 * np.std([distinct_ngrams(d, 2) for d in draws]), rel=0.3
    )


def test_collapse_copying_and_repetition_each_show(scorer):
    sets = {
        "new": NEW,
        "template": [f"She opened the door {n}." for n in range(80)],
        "copies": scorer.index.examples["sentence"].unique()[:90].to_pylist(),
        "stuck": [text * 3 for text in NEW],
    }
    new, template, copies, stuck, real = evaluate(scorer, sets, judge=None)
    assert (copies["samples"], copies["compared"]) == (90, min(80, real["samples"]))
    assert template["rho"] == 1
    assert template["coverage_high"] < 0.5 < new["coverage_low"]
    assert (copies["copied"], copies["rougeL"], new["copied"], real["copied"]) == (1, 1, 0, 0)
    assert stuck["repetition"] > 0.5 > 0.05 > new["repetition"]
    assert "|layer:2|k:8|" in real["signature"]


def test_corpus_bleu_and_rouge_equal_their_libraries(encoder_folder):
    corpus, samples, references = sentences(60), NEW[:20], NEW[20:40]
    scorer = fit(corpus, NEW[40:], encoder=encoder_folder, k=2)
    row, _ = evaluate(scorer, {"a": samples}, references=references, real=references, judge=None)
    known, asked = (scorer.tokenizer.encode(texts).tolist() for texts in (corpus, samples))
    assert row["bleu"] == pytest.approx(
        corpus_bleu([known] * 20, asked, smoothing_function=SmoothingFunction().method3), rel=0.02
    )
    scores = map(RougeScorer(["rouge2"]).score, references, samples, strict=True)
    assert row["rouge2"] == pytest.approx(np.mean([score["rouge2"].fmeasure for score in scores]))
    with pytest.raises(BertgramsError, match="20 samples for 19 references"):
        evaluate(scorer, {"a": samples}, references=references[1:], judge=None)


def test_the_margin_interpolates_log_perplexity_and_never_extrapolates():
    tempered = [
        {"rho2": 0.7, "gpt2_ppl": 400, "coverage": 0.9},
        {"rho2": 0.5, "gpt2_ppl": 100, "coverage": 0.7},
    ]
    found = against_tempering({"rho2": 0.6, "gpt2_ppl": 100}, tempered)
    assert found == pytest.approx({"margin_over_ml": 2, "ml_coverage": 0.8})
    assert np.isnan(against_tempering({"rho2": 0.1, "gpt2_ppl": 9}, tempered)["margin_over_ml"])


def test_paragraphs_of_the_corpuss_own_kind_are_like_its_real_text(scorer, judge_folder):
    fresh = sentences(3400)[3000:]
    paragraphs = [" ".join(fresh[n : n + 4]) for n in range(0, 400, 4)]
    own, real = evaluate(scorer, {"own": paragraphs}, judge=str(judge_folder))
    for name in ("length", "typicality", "gpt2_ppl", "rho2", "repetition", "direct_speech"):
        assert own[f"{name}_low"] < real[f"{name}_high"], name
        assert real[f"{name}_low"] < own[f"{name}_high"], name


def test_means_use_every_sample_and_empty_ones_are_counted(scorer):
    texts = sentences(3300)[3000:]
    own, real = evaluate(scorer, {"a": [*texts, "", " "]}, judge=None)
    assert (own["samples"], own["empty"], own["compared"]) == (300, 2, real["samples"])
    assert own["typicality"] == pytest.approx(np.mean([r.typicality for r in scorer.score(texts)]))


def test_the_test_between_systems_is_paired_where_it_can_be(scorer):
    spoilt = [text.replace(" the ", " the qzx ", n % 2) for n, text in enumerate(NEW)]
    _, second, third, real = evaluate(scorer, {"a": NEW, "b": spoilt, "c": spoilt[1:]}, judge=None)
    a, b = ([result.typicality for result in scorer.score(own)] for own in (NEW, spoilt))
    assert (second["test"], third["test"], "test" in real) == ("paired", "unpaired", False)
    assert second["typicality_p"] == pytest.approx(stats.ttest_rel(a, b).pvalue, rel=0.01)
    assert third["typicality_p"] == pytest.approx(
        stats.ttest_ind(a, b[1:], equal_var=False).pvalue, rel=0.01
    )


def test_an_empty_sample_does_not_part_the_pairs_that_a_size_keeps():
    whole, holed = (_kept("a", texts, 20, 0) for texts in (NEW, ["", *NEW[1:]]))
    assert len(np.intersect1d(whole, holed)) >= 19


def test_rouge_in_other_scripts():
    found = rouge(["किताब", "他今天去了北京"], [["कुतुब"], ["他昨天去了北京"]])[0]
    assert found == pytest.approx([0, 6 / 7])


def test_samples_that_differ_only_by_emoji_are_distinct_and_judged_as_written(scorer, judge_folder):
    texts = [f"she opened the door {emoji}" for emoji in "😀🎉🔥🦔"]
    own, _ = evaluate(scorer, {"a": texts}, judge=str(judge_folder))
    assert own["rho"] == 1
    assert own["gpt2_ppl"] == pytest.approx(
        Judge(str(judge_folder), precision="fp32").perplexity(texts)
    )
