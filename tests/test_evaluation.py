import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from nltk import ngrams
from nltk.translate.bleu_score import SmoothingFunction, corpus_bleu
from rouge_score.rouge_scorer import RougeScorer
from support import fit, sentences
from transformers import AutoModelForCausalLM, AutoTokenizer

from bertgrams import BertgramsError, evaluate
from bertgrams.evaluation.diversity import distinct_ngrams
from bertgrams.evaluation.intervals import bootstrap, subsample
from bertgrams.evaluation.perplexity import Judge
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
        total, count = (
            total + model(ids, labels=ids).loss.item() * (ids.numel() - 1),
            count + ids.numel() - 1,
        )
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
    assert high - low == pytest.approx(2 * 1.96 / 20, rel=0.2)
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
    assert {row["samples"] for row in (new, copies, real)} == {80}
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
    scores = map(RougeScorer(["rouge2"]).score, references, samples)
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
