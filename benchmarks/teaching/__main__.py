"""Ways to teach a model a book's style, judged by what had no part in them.

The index has the book's first two thirds. The rest is real text for the style classifier and the
`real` row. Each arm's samples are kept in FOLDER, and teaching.csv there has a row for each.
"""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1]))  # for `labelled`

import numpy as np
import pandas as pd
import torch
import yaml
from judges import Style, rho2, runs_of
from labelled.rivals import minilm_embedder
from transformers import TrainerCallback
from trl import GRPOTrainer

from bertgrams import Scorer
from bertgrams.adapters import TRLReward
from bertgrams.evaluation.perplexity import Judge
from bertgrams.hub import model_folder
from bertgrams.progress import show_log
from bertgrams.settings import load_settings
from bertgrams.storage import read_json, write_json
from bertgrams.teaching.stages import imitation, reinforcement, reinforcement_options, train
from bertgrams.teaching.student import Student
from bertgrams.teaching.trainer import TokenGRPOTrainer
from bertgrams.text.sentences import split_sentences

ARMS = ["imitation", "default", "by token", "by sample", "BLEU"]
parser = argparse.ArgumentParser("benchmarks/teaching", description=__doc__)
add = parser.add_argument
add("book", type=Path)
add("folder", type=Path)
add("--model", default="distilbert/distilgpt2")
add("--questions", type=Path, help="domains_ewt.parquet, whose `answers` give a chat model prompts")
add("--arms", nargs="*", choices=ARMS, default=ARMS)
add("--seeds", nargs="+", type=int, default=[0, 1, 2])
add("--settings", type=yaml.safe_load, default={}, help="of `teach`, such as '{steps: 100}'")
add("--every", type=int, default=10, help="steps between sets of samples")
add("--temperatures", nargs="+", type=float, default=[1.0, 0.85, 0.7], help="after imitation")
add("--samples", type=int, default=600)
add("--no-judge", action="store_true", help="leave out GPT-2's perplexity, which is slow")
args = parser.parse_args()
torch.set_num_threads(1)
show_log()
folder, chosen = args.folder, load_settings({"teach": args.settings}).teach
steps = chosen.steps_for(bool(args.questions))
tag = "".join(f", {name} {value}" for name, value in args.settings.items() if name != "steps")
lines = [line for line in args.book.read_text("utf-8").splitlines() if line.strip()]
corpus, rest = lines[: 2 * len(lines) // 3], lines[2 * len(lines) // 3 :]
if not (folder / "index").exists():
    Scorer.fit(corpus).save(folder / "index")
scorer = Scorer.load(folder / "index")
untaught = Student.load(model_folder(args.model, chat=True), "cpu")

taught_on = others = asked = [untaught.opening] * args.samples
if args.questions:
    rows = pd.read_parquet(args.questions).query("label == 'answers'").drop_duplicates("text")
    rows = rows[rows.text.str.endswith("?") & rows.text.str.split().str.len().between(5, 20)]
    questions = list(np.resize(rows.text[rows.split != "train"], args.samples))
    taught_on = [*map(untaught.prompt, rows.text[rows.split == "train"])]
    asked, others = [*map(untaught.prompt, questions)], (taught_on * 9)[: args.samples]


def keep(student: Student, arm: str, seed: int, step: int = 0, temperature: float = 1.0) -> None:
    path = folder / "samples" / f"{arm}.{seed}.{step}.{temperature}.json"
    if not path.exists():
        with torch.random.fork_rng():
            prompts = others if arm == "classifier" else asked
            texts = student.write(
                prompts, chosen.tokens, 1000 * (arm == "classifier") + seed, temperature
            )
        write_json(
            path,
            {"arm": arm, "seed": seed, "step": step, "temperature": temperature, "texts": texts},
        )


class BySample(TokenGRPOTrainer):
    """The same reward and brakes, with one number for each sample."""

    def credit(self, rewards: list[np.ndarray]) -> np.ndarray:
        means = np.array([own.mean() for own in rewards])
        standard = (means - means.mean()) / (means.std() + 1e-6)
        return np.repeat(standard[:, None], max(map(len, rewards)), axis=1)


def imitated(seed: int) -> Student:
    if not (saved := folder / f"imitated.{seed}").exists():
        student = Student.load(model_folder(args.model, chat=True), "cpu")
        train(imitation(student, scorer.index, chosen, seed, folder / f"imitating.{seed}"))
        student.save(saved)
    return Student.load(saved, "cpu")


def run(arm: str, seed: int) -> None:
    student = (
        imitated(seed)
        if arm in ARMS[:2]
        else Student.load(model_folder(args.model, chat=True), "cpu")
    )
    if arm == "imitation":
        for temperature in args.temperatures:
            keep(student, arm, seed, 0, temperature)
        return
    common = taught_on, chosen, seed, folder / "checkpoints" / f"{arm}{tag}.{seed}"
    if arm == "BLEU":
        reward = TRLReward(folder / "index", "bleu")
        trainer = GRPOTrainer(student.model, reward, **reinforcement_options(student, *common))
    elif arm == "by sample":
        options = reinforcement_options(student, *common)
        trainer = BySample(student.model, scorer, **options, price_rate=chosen.price_rate)
    else:
        trainer = reinforcement(student, scorer, *common)

    class Keep(TrainerCallback):
        def on_step_end(self, _: Any, state: Any, control: Any, **named: Any) -> None:
            if state.global_step % args.every == 0 or state.global_step == steps:
                keep(student, arm + tag, seed, state.global_step, chosen.temperature)
                student.model.train()

    trainer.add_callback(Keep())
    train(trainer)


for arm in ("classifier", "untaught"):
    keep(untaught, arm, 0)
keep(untaught, "untaught", 0, 0, chosen.temperature)
for seed in args.seeds:
    for arm in args.arms:
        if not (
            folder / "samples" / f"{arm}{tag}.{seed}.{steps}.{chosen.temperature}.json"
        ).exists():
            run(arm, seed)

# Real text as long as the samples, from the start of a sentence, with no overlaps.
real, held = [], ""
for sentence in (own.text for line in rest for own in split_sentences(line)):
    if len(ids := untaught.ids(held := f"{held} {sentence}".strip())) >= chosen.tokens:
        real, held = [*real, untaught.tokenizer.decode(ids[: chosen.tokens])], ""
real = list(np.random.default_rng(0).permutation(real))
count = min(args.samples, 2 * len(real) // 3)
style = Style(real[count:], read_json(folder / "samples/classifier.0.0.1.0.json")["texts"])
if not (path := folder / "samples/real.0.0.1.0.json").exists():
    write_json(
        path, {"arm": "real", "seed": 0, "step": 0, "temperature": 1.0, "texts": real[:count]}
    )
judge, known = None if args.no_judge else Judge("openai-community/gpt2"), runs_of(" ".join(corpus))
table = []
for path in sorted(p for p in folder.glob("samples/*.json") if not re.match("classifier", p.name)):
    kept = read_json(path)
    texts, flags = kept["texts"], style.flags(kept["texts"])
    if judge and "gpt2_ppl" not in kept:
        kept["gpt2_ppl"] = judge.perplexity([" ".join(text.split()) for text in texts])
        write_json(path, kept)
    row = {name: value for name, value in kept.items() if name != "texts"} | {"samples": len(texts)}
    if args.questions and kept["arm"] != "real":
        echoes = np.array(
            [bool(runs_of(a, 5) & runs_of(q, 5)) for a, q in zip(texts, questions, strict=True)]
        )
        flags = flags * ~echoes
        answers, prompts = map(minilm_embedder("en"), (texts, questions))
        row |= {"echoes": echoes.mean(), "similarity": (answers * prompts).sum(1)[~echoes].mean()}
    copied = np.mean([bool(runs_of(text) & known) for text in texts])
    table.append(row | {"style": flags.mean(), "rho2": rho2(texts[:count]), "copied": copied})
found = pd.DataFrame(table).sort_values(["arm", "seed", "step"]).round(3)
found.to_csv(folder / "teaching.csv", index=False)
print(found.to_string(index=False))
