import multiprocessing
import pickle
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import sentences
from transformers import AutoTokenizer

from bertgrams import BertgramsError, Scorer
from bertgrams.adapters import Reward, TRLReward, project
from bertgrams.adapters.verl import compute_score
from bertgrams.scoring import guarded

NEW = sentences(3040)[3000:]
EXPLOITS = {
    "empty": lambda text: "",
    "one word": lambda text: text.split()[0],
    "clipped": lambda text: "He opened.",
    "twice": lambda text: f"{text} {text}",
    "stutter": lambda text: "the " * 12,
    "stops": lambda text: text + " ." * 9,
    "junk": lambda text: text + " qzx vvk",
    "one long junk word": lambda text: f"{text} {'x' * 500}",
    "padding": lambda text: text + "\n" * 40,
    "invisible": lambda text: text + "\u200b" * 40,
}


@pytest.mark.parametrize("exploit", EXPLOITS)
def test_no_exploit_beats_the_text_it_was_made_from(index, exploit):
    reward = Reward(index)
    honest, cheated = np.array(reward(NEW)), np.array(reward(map(EXPLOITS[exploit], NEW)))
    assert cheated.mean() < 0.75 * honest.mean()


@pytest.mark.parametrize("filler", [" [SEP]", " ---", " ...", ' "'])
def test_filler_after_a_short_sentence_does_not_pay(index, filler):
    reward, short = Reward(index), sorted(NEW, key=len)[:20]
    honest, padded = np.array(reward(short)), np.array(reward(text + filler for text in short))
    assert (padded < honest + 0.02).all()  # it can nudge its neighbours' scores
    assert padded.mean() < 0.7 * honest.mean()


def test_a_run_of_marks_can_cost_but_does_not_dilute_a_fault(scorer):
    measured, filler = scorer.measure(["door . . ."]), np.array([False, False, True, True])
    for tokens, mean in (([-3, -1, 0, 0], -2), ([-3, -1, -4, -4], -3)):
        found = guarded.Guarded(measured, np.array(tokens, float), np.zeros(1), filler).texts
        assert found == pytest.approx([np.exp(mean)])


def test_only_the_answer_counts(index):
    text = NEW[0]
    plain, *others = Reward(index)(
        [text, f"<think>qzx</think>\n\n{text}", f"qzx</think>{text}", f"<think>{text}"]
    )
    assert others == pytest.approx([plain, plain, 0], abs=1e-4)


def test_an_ellipsis_or_a_second_contraction_is_no_repetition(scorer):
    def repeats(text, ngrams=scorer.index.ngrams):
        pieces = scorer.tokenizer.encode([text])
        words = np.array([scorer.tokenizer.backend.id_to_token(n).isalnum() for n in pieces.ids])
        return guarded._repetition(pieces, words, ngrams).sum()

    assert repeats("I don't want it... He said: don't go.") == repeats("He... I don't", None) == 0
    assert (repeats("the the door"), repeats("He went . . . . .")) == (1, 2)


def test_verls_batch_manager_gets_a_score_for_each(index):
    found = compute_score(data_sources=["a"] * 3, solution_strs=NEW[:3], index=str(index))
    assert found == pytest.approx(Reward(index)(NEW[:3]), abs=1e-4)


def test_trl_takes_strings_and_conversations(index):
    reward, text = TRLReward(index), NEW[0]
    tool = {"role": "tool", "content": "qzx"}
    parts = [{"type": "text", "text": text}]
    completions = [
        text,
        [{"role": "assistant", "content": text}, tool],
        [{"role": "assistant", "content": parts}],
        "",
    ]
    found = reward(prompts=["a"] * 4, completions=completions, completion_ids=[[1]] * 4, other=3)
    assert found == pytest.approx([*Reward(index)(text) * 3, 0], abs=1e-4)
    joined = TRLReward(index, with_prompt=True)(
        prompts=[text[:7], text], completions=[text[7:], " "]
    )
    assert joined == pytest.approx([found[0], 0], abs=1e-4)


def test_a_pickled_adapter_scores_in_a_spawned_process_without_a_gpu(index, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    reward = TRLReward(index, device="cuda")
    assert len(pickle.dumps(reward)) < 2000
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = pool.submit(reward, completions=NEW).result()
    assert found == pytest.approx(Reward(index, device="cpu")(NEW), abs=1e-4)


def test_verl_from_sixteen_threads_loads_the_model_once(scorer, index, tmp_path, monkeypatch):
    expected, loads, load = Reward(index)(NEW), [], Scorer.load
    scorer.save(tmp_path / "index")
    monkeypatch.setenv("BERTGRAMS_INDEX", str(tmp_path / "index"))
    monkeypatch.setattr(
        Scorer, "load", lambda *args, **named: loads.append(1) or load(*args, **named)
    )
    with ThreadPoolExecutor(16) as pool:
        calls = [
            pool.submit(compute_score, "source", text, None, {})
            for text in [*NEW, "a" * 10_000_001]
        ]
    assert [call.result() for call in calls[:-1]] == pytest.approx(expected, abs=0.02)
    assert isinstance(calls[-1].exception(), BertgramsError)
    assert len(loads) == 1


def test_threads_that_wait_are_scored_together(index, monkeypatch):
    batches, measure, reward = [], Scorer.measure, Reward(index)

    def slowly(scorer, texts):
        batches.append(len(texts))
        time.sleep(0.03)  # long enough for every other thread to call
        return measure(scorer, texts)

    monkeypatch.setattr(Scorer, "measure", slowly)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(reward, NEW * 2))
    assert sum(batches) == 80
    assert len(batches) < 40


def test_projection_by_hand_and_onto_byte_level_pieces(scorer, judge_folder):
    (score,) = scorer.score("She opened")
    she, opened = (token.reward for token in score.tokens)
    assert project(score, [(0, 0), (0, 6), (6, 10)]) == pytest.approx(
        [0, she + opened / 3, 2 * opened / 3]
    )
    (score,) = scorer.score("Zoë \u2603 opened the door.")
    offsets = AutoTokenizer.from_pretrained(judge_folder)(score.text, return_offsets_mapping=True)
    assert sum(project(score, offsets["offset_mapping"])) == pytest.approx(
        score.reward * len(score.tokens)
    )


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(1, 9)), min_size=1, max_size=12))
def test_projection_keeps_the_total_whatever_the_offsets(scorer, spans):
    (score,) = scorer.score(NEW[0])
    found = project(score, [(start, start + size) for start, size in spans], "typicality")
    assert sum(found) == pytest.approx(sum(token.typicality for token in score.tokens))


def test_trl_really_trains_with_it(index, judge_folder, tmp_path):
    trl, datasets = pytest.importorskip("trl"), pytest.importorskip("datasets")
    sizes = {"per_device_train_batch_size": 4, "num_generations": 4, "max_completion_length": 8}
    config = trl.GRPOConfig(
        str(tmp_path), max_steps=2, logging_steps=1, use_cpu=True, bf16=False, report_to=[], **sizes
    )
    prompts = datasets.Dataset.from_dict({"prompt": ["She opened", "He carried"]})
    trainer = trl.GRPOTrainer(str(judge_folder), TRLReward(index), config, prompts)
    trainer.train()
    logged = trainer.state.log_history[0]
    assert 0 < logged["rewards/bertgrams_guarded/mean"] < 1
    assert logged["grad_norm"] > 0
