"""Credit by token, the trainer, and `bertgrams teach`."""

import json
import shutil
import weakref

import numpy as np
import pandas as pd
import pytest
import torch
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st
from nltk import bigrams
from support import make_encoder, sentences
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.integrations import deepspeed
from trl import GRPOConfig

from bertgrams import locking
from bertgrams.adapters import TokenGRPOTrainer
from bertgrams.encoder.model import Encoder
from bertgrams.encoder.spec import EncoderSpec
from bertgrams.readers.prompts import read_prompts
from bertgrams.scoring.guarded import MISSING
from bertgrams.scoring.prices import DAMPING, FLOOR, Prices, SamplePrices
from bertgrams.settings import load_settings
from bertgrams.teaching import credit, stages
from bertgrams.teaching.credit import advantages, token_rewards, written

NEW = sentences(3040)[3000:]


@pytest.fixture(scope="module")
def tokenizer(judge_folder):
    return AutoTokenizer.from_pretrained(judge_folder, padding_side="left")


def rewards_of(scorer, tokenizer, texts, leads=None):
    completions = [written(tokenizer, tokenizer(text).input_ids) for text in texts]
    return *token_rewards(scorer, None, completions, leads or [""] * len(texts)), completions


@given(st.text("ab é☃😀.\n", max_size=12))
def test_each_tokens_place_equals_the_tokenizers_own(tokenizer, text):
    encoded = tokenizer(text, return_offsets_mapping=True)
    found, spans = written(tokenizer, [*encoded.input_ids, tokenizer.eos_token_id])
    assert found == text
    assert spans.tolist() == [*map(list, encoded.offset_mapping), [len(text), len(text)]]


def test_places_under_a_tokenizer_that_adds_its_own_spaces(encoder_folder):
    pieces = AutoTokenizer.from_pretrained(encoder_folder)
    text, spans = written(pieces, pieces("she opened qz").input_ids)
    assert [text[a:b] for a, b in spans] == ["", " she", " opened", " q", "z", ""]


def test_the_token_at_fault_gets_the_blame(scorer, tokenizer):
    texts = [*NEW[:10], "She opened the qzx door by the river."]
    rewards, guarded, completions = rewards_of(scorer, tokenizer, texts)
    start, _ = completions[-1][1][rewards[-1].argmin()]
    assert 14 <= start < 18
    assert guarded[-1] < guarded[:-1].mean()


def test_padding_reasoning_and_no_answer(scorer, tokenizer):
    texts = [
        NEW[0],
        f"<think>qzx</think>\n{NEW[0]}",
        f"<think>{NEW[0]}",
        NEW[0] + "\n" * 9,
        *NEW[1:9],
    ]
    (plain, thought, unfinished, padded, *_), guarded, _ = rewards_of(scorer, tokenizer, texts)
    assert (guarded[1], guarded[2]) == (pytest.approx(guarded[0]), 0)
    assert thought[-len(plain) :] == pytest.approx(plain)
    assert thought[0] == pytest.approx(plain.mean())
    assert unfinished.max() < plain.min()
    assert padded[-9:].max() < 0


def test_a_lead_is_read_but_earns_nothing(scorer, tokenizer):
    rest = " opened the small door by the river because he closed the gate."
    (rewards,), guarded, _ = rewards_of(scorer, tokenizer, [rest], ["She"])
    _, whole, _ = rewards_of(scorer, tokenizer, [f"She{rest}"])
    assert guarded == pytest.approx(whole)
    assert len(rewards) == len(tokenizer(rest).input_ids)


def test_a_prompt_is_not_priced_and_does_not_excuse_an_early_end(scorer, tokenizer):
    prices = SamplePrices(scorer.index, 0.3, {})
    lead = "    The old captain opened the red door at dawn"
    ending = [written(tokenizer, tokenizer(".").input_ids)]
    (rewards,), _ = token_rewards(scorer, prices, ending, [lead])
    assert rewards.sum() == pytest.approx(-MISSING)
    for _ in range(5):
        token_rewards(scorer, prices, ending, [lead])
    assert prices.cost(scorer.tokenizer.encode([lead])).max() == 0
    assert not advantages([np.full(3, -10.0)] * 4).any()


def test_prompts_are_questions_and_not_their_answers(tmp_path):
    chat = [{"role": "user", "content": "Why?"}, {"role": "assistant", "content": "Because."}]
    rows = {"prompt": "Why?", "completion": "Because."}, {"messages": chat}, {"prompt": chat[:1]}
    for row in rows:
        (tmp_path / "a.jsonl").write_text(json.dumps(row))
        assert read_prompts([tmp_path / "a.jsonl"], load_settings().reading) == ["Why?"]


def test_advantages_by_hand(monkeypatch):
    monkeypatch.setattr(credit, "BASELINE_PRIOR", 0)
    found = advantages([np.array([0.0, 0, 1]), np.array([0.0, 0, 0]), np.array([0.0])])
    returns = np.array([[0.16, 0.4, 1], [0, 0, 0], [0, 0, 0]]) - [0.16 / 3, 0.2, 0.5]
    returns[2, 1:] = 0
    np.testing.assert_allclose(found, returns / returns.ravel()[:7].std(), atol=1e-4)


def test_prices_aim_at_the_corpuss_bigrams_and_charge_only_overuse(scorer):
    prices = SamplePrices(scorer.index, 0.1, {})
    corpus = scorer.tokenizer.encode(sentences(3000))
    the, door = scorer.tokenizer.encode(["the door"]).ids
    share = sum(pair == (the, door) for ids in corpus.tolist() for pair in bigrams(ids)) / len(
        corpus.ids
    )
    allowed = prices.prices.allowed[prices.ranks[the], prices.ranks[door]] - FLOOR
    assert allowed == pytest.approx(share, rel=0.05)
    varied = [prices.cost(corpus[n * 100 : n * 100 + 100]).mean() for n in range(10)]
    stuck = [prices.cost(corpus[np.zeros(100, int)]).mean() for _ in range(10)]
    assert varied[0] == pytest.approx(0, abs=1e-4)
    assert max(varied) < 0.3 < 2 < stuck[3] < stuck[-1]


def test_an_overused_word_costs_even_after_a_new_word(scorer, tokenizer):
    prices = SamplePrices(scorer.index, 0.3, {})
    for _ in range(5):
        prices.cost(scorer.tokenizer.encode(["door"]))
    text = "She opened the door at dawn."
    (free,), _, completions = rewards_of(scorer, tokenizer, [text])
    (charged,), _ = token_rewards(scorer, prices, completions, [""])
    start, _ = completions[0][1][(charged - free).argmin()]
    assert text.index(" door") <= start < text.index(" at")
    assert (charged - free).min() < -0.5


def test_a_spell_of_underuse_earns_no_credit():
    prices = Prices(torch.full((1, 1), 0.1), 0.5, {"usage": torch.zeros(1, 1)})
    assert [prices.step().item() for _ in range(9)] == [0] * 9
    prices.usage.fill_(0.3)
    rise = 0.5 * np.log((0.3 + FLOOR) / (0.1 + FLOOR))
    assert prices.step().item() == pytest.approx((1 + DAMPING) * rise)


def trainer_of(judge_folder, tokenizer, index, folder, config=(), **options):
    sizes = {"per_device_train_batch_size": 8, "num_generations": 4, "max_completion_length": 10}
    plain = {"use_cpu": True, "bf16": False, "report_to": [], "disable_dropout": True}
    arguments = GRPOConfig(str(folder), logging_steps=1, **sizes | plain | dict(config))
    prompts = Dataset.from_dict({"prompt": ["She", "The old captain opened the"] * 8})
    return TokenGRPOTrainer(
        str(judge_folder), index, arguments, prompts, processing_class=tokenizer, **options
    )


def test_other_rewards_add_and_padded_prompts_keep_their_probabilities(
    judge_folder, tokenizer, index, tmp_path
):
    def every_fourth(completions, **_):
        return [float(n % 4 == 0) for n in range(len(completions))]

    trainer = trainer_of(judge_folder, tokenizer, index, tmp_path, reward_funcs=every_fourth)
    assert trainer.beta == load_settings().teach.kl_weight
    trainer.model.train()
    prompts = ["She"] * 4 + ["The old captain opened the"] * 4
    batch = trainer._generate_and_score_completions([{"prompt": text} for text in prompts])
    others = batch["advantages"].numpy() - advantages(trainer._token_rewards)
    np.testing.assert_allclose(others.T, [[1.5, -0.5, -0.5, -0.5] * 2] * others.shape[1], atol=1e-3)
    real, written_ = batch["prompt_mask"][0].bool(), batch["completion_mask"][0].bool()
    ids = torch.cat([batch["prompt_ids"][0][real], batch["completion_ids"][0][written_]])
    logits = AutoModelForCausalLM.from_pretrained(judge_folder)(ids[None]).logits[0, :-1]
    expected = logits.log_softmax(1).gather(1, ids[1:, None])[-written_.sum() :, 0]
    assert not real.all()
    torch.testing.assert_close(
        batch["ref_per_token_logps"][0][written_], expected, atol=1e-3, rtol=0
    )


def test_it_learns_and_a_checkpoint_keeps_the_prices(judge_folder, tokenizer, index, tmp_path):
    config = {
        "max_steps": 25,
        "learning_rate": 0.01,
        "gradient_accumulation_steps": 2,
        "save_steps": 25,
    }
    trainer = trainer_of(judge_folder, tokenizer, index, tmp_path, config, price_rate=0.01)
    trainer.train()
    rewards = [own["rewards/bertgrams_guarded/mean"] for own in trainer.state.log_history[:25]]
    assert np.mean(rewards[-5:]) > 2 * np.mean(rewards[:5])
    again = trainer_of(judge_folder, tokenizer, index, tmp_path, config)
    again.create_optimizer_and_scheduler(25)
    again._load_optimizer_and_scheduler(str(tmp_path / "checkpoint-25"))
    assert trainer.price_state["prices"].any()
    torch.testing.assert_close(again.price_state, trainer.price_state)


@pytest.fixture
def lesson(index, judge_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    settings = {"teach": {"imitation_tokens": 20_000, "imitation_rate": 0.02, "batch": 8}}
    (tmp_path / "small.yaml").write_text(json.dumps(settings))
    sizes = "--steps", 4, "--tokens", 12, "--samples", 30, "--judge", judge_folder
    return "teach", index, *sizes, "--configfile", tmp_path / "small.yaml", "-o"


def test_teach_saves_a_better_model_and_resumes_to_the_same(
    cli, lesson, judge_folder, tmp_path, monkeypatch
):
    shown = cli(*lesson, tmp_path / "whole", "--model", judge_folder)
    table = pd.read_csv(tmp_path / "whole/evaluation.csv", index_col="model")
    assert table.reward["after"] > 2 * table.reward["before"]
    assert " after  " in shown
    assert "typicality" in shown
    assert "exists" in cli(*lesson, tmp_path / "whole", "--model", judge_folder, fails=True)

    steps, plain = [], TokenGRPOTrainer.credit

    def stopping(trainer, rewards):
        steps.append(trainer.state.global_step)
        if len(steps) == 3:
            raise KeyboardInterrupt
        return plain(trainer, rewards)

    monkeypatch.setattr(TokenGRPOTrainer, "credit", stopping)
    monkeypatch.setattr(stages, "CHECKPOINT_SECONDS", 0)
    assert "interrupted" in cli(*lesson, tmp_path / "cut", "--model", judge_folder, fails=True)
    while locking._CLAIMED:  # as the end of its process would
        locking._CLAIMED.pop().close()
    cli(*lesson, tmp_path / "cut", "--model", judge_folder)
    assert steps == [0, 1, 2, 2, 3]
    whole, cut = (
        AutoModelForCausalLM.from_pretrained(tmp_path / name) for name in ("whole", "cut")
    )
    torch.testing.assert_close(cut.state_dict(), whole.state_dict(), atol=2e-4, rtol=0)
    assert {path.name for path in tmp_path.iterdir()} == {"whole", "cut", "small.yaml"}


def test_a_chat_model_is_taught_on_prompts_and_sampled_on_others(
    cli, lesson, judge_folder, encoder_folder, tmp_path
):
    chat = shutil.copytree(judge_folder, tmp_path / "chat")
    (chat / "chat_template.jinja").write_text(
        "{% for m in messages %}{{ m.content }}<end>{% endfor %}"
    )
    (tmp_path / "prompts.txt").write_text("\n".join(NEW[:20]))
    options = "--model", chat, "--prompts", tmp_path / "prompts.txt"
    assert "prompt  " in cli(*lesson, tmp_path / "out", *options)
    assert pd.read_csv(tmp_path / "out/samples.csv").prompt.nunique() == 2
    assert AutoTokenizer.from_pretrained(tmp_path / "out").chat_template
    assert "reads only 128" in cli(
        *lesson, tmp_path / "long", *options, "--tokens", 127, fails=True
    )


def test_a_stock_encoder_loads_whole_under_zero_3(tmp_path, monkeypatch):
    class Config:
        def is_zero3(self):
            return True

    folder, config = make_encoder(tmp_path, "electra"), Config()
    monkeypatch.setattr(deepspeed, "_hf_deepspeed_config_weak_ref", weakref.ref(config))
    assert Encoder(EncoderSpec(str(folder))).model.words.numel() > 0
    assert deepspeed.is_deepspeed_zero3_enabled()
