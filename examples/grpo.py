"""Tune DistilGPT-2 towards a corpus with TRL's GRPO, once for each reward, and compare.

Prompts are the first tokens of the index's held-out sentences: half to train on, half to test.
"""

import argparse
from pathlib import Path

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer

import bertgrams
from bertgrams.adapters import TRLReward
from bertgrams.tables import write_csv, write_lines

PROMPT_TOKENS = 2

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("index")
parser.add_argument("-o", "--output", type=Path, default=Path("results/grpo"))
parser.add_argument("--model", default="distilbert/distilgpt2")
parser.add_argument("--steps", type=int, default=50)
parser.add_argument("--samples", type=int, default=300)
parser.add_argument("--tokens", type=int, default=10, help="to write after each prompt")
args = parser.parse_args()

scorer = bertgrams.Scorer.load(args.index)
tokenizer = AutoTokenizer.from_pretrained(args.model, padding_side="left")
tokenizer.pad_token = tokenizer.eos_token
# Prompts of one length need no padding. TRL does not shift GPT-2's positions past the padding, so
# it would train on other probabilities than it sampled from, and its KL estimate would explode.
starts = (tokenizer.decode(ids[:PROMPT_TOKENS]) for ids in tokenizer(scorer.index.real).input_ids)
prompts = [start for start in starts if len(tokenizer(start).input_ids) == PROMPT_TOKENS]
half = len(prompts) // 2


def tuned(kind: str) -> torch.nn.Module:
    config = GRPOConfig(
        str(args.output / kind),
        max_steps=args.steps,
        learning_rate=5e-5,
        beta=0.05,  # TRL's default is 0. With no pull to the first model, any reward collapses.
        per_device_train_batch_size=32,
        num_generations=8,
        max_completion_length=args.tokens,
        disable_dropout=True,
        gradient_checkpointing=False,
        bf16=False,
        use_cpu=not torch.cuda.is_available(),
        save_strategy="no",
        report_to=[],
    )
    reward = TRLReward(args.index, kind, with_prompt=True)
    data = Dataset.from_dict({"prompt": prompts[:half]})
    trainer = GRPOTrainer(args.model, reward, config, data, processing_class=tokenizer)
    trainer.train()
    return trainer.model


def write(model: torch.nn.Module) -> list[str]:
    set_seed(0)
    inputs = tokenizer(prompts[half:][: args.samples], return_tensors="pt", padding=True)
    ids = model.eval().generate(
        **inputs.to(model.device),
        do_sample=True,
        top_k=0,
        max_new_tokens=args.tokens,
        use_cache=True,
    )
    return [
        " ".join(text.split()) for text in tokenizer.batch_decode(ids, skip_special_tokens=True)
    ]


samples = {"before": write(AutoModelForCausalLM.from_pretrained(args.model))}
samples |= {f"after {kind}": write(tuned(kind)) for kind in ("guarded", "bleu")}
for name, texts in samples.items():
    write_lines(args.output / f"{name.replace(' ', '-')}.txt", texts)
write_csv(
    args.output / "comparison.csv",
    bertgrams.evaluate(scorer, samples, real=scorer.index.real[half:]),
)
print(f"wrote {args.output}")
