"""The two stages of teaching, each a resumable run of a `transformers` trainer."""

import copy
import random
import time
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import (
    DataCollatorForLanguageModeling,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainingArguments,
)
from trl import GRPOConfig

from bertgrams.index.parts import Index
from bertgrams.policy.training import SECONDS_BETWEEN_CHECKPOINTS
from bertgrams.progress import Progress, log
from bertgrams.scoring.scorer import Scorer
from bertgrams.settings import Teaching
from bertgrams.teaching.student import TEMPLATE, Student
from bertgrams.teaching.trainer import TokenGRPOTrainer

IMITATION_BATCH, PASSAGE_TOKENS = 8, 64
GROUP = 4  # completions of each prompt
CHECKPOINT_SECONDS = 6 * SECONDS_BETWEEN_CHECKPOINTS  # these are far larger than the GRU's
_SHOWN = {"rewards/bertgrams_guarded/mean": "reward", "kl": "KL"}


class _Watch(TrainerCallback):
    """Our progress lines, and checkpoints by the clock."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.progress = Progress("steps", state.max_steps, state.global_step)
        self.saved = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if time.monotonic() - self.saved > CHECKPOINT_SECONDS:
            control.should_save, self.saved = True, time.monotonic()

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **_: Any) -> None:
        if "loss" in logs:
            shown = {name: logs[key] for key, name in _SHOWN.items() if key in logs}
            notes = (f"{k} {v:.3f}" for k, v in (shown or {"loss": logs["loss"]}).items())
            self.progress.advance(note=", ".join(notes))


def _common(student: Student, folder: Path, seed: int) -> dict[str, Any]:
    return {
        "output_dir": str(folder),
        "seed": seed,
        "use_cpu": student.model.device.type == "cpu",
        "bf16": student.bf16,
        "dataloader_pin_memory": student.model.device.type == "cuda",
        "save_strategy": "no",
        "save_total_limit": 2,
        "logging_steps": 1,
        "disable_tqdm": True,
        "report_to": [],
    }


def train(trainer: Any) -> None:
    """From the last whole checkpoint, if there is one. The state's file is written last."""
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(_Watch())
    states = Path(trainer.args.output_dir).glob("checkpoint-*/trainer_state.json")
    whole = [path.parent for path in states if path.read_bytes().rstrip().endswith(b"\n}")]
    if last := max(whole, key=lambda path: int(path.name.split("-")[1]), default=None):
        log.info("resuming at step %s", last.name.split("-")[1])
    trainer.train(resume_from_checkpoint=last and str(last))


def passages(index: Index, student: Student, tokens: int, seed: int) -> list[list[int]]:
    """Up to so many tokens of the corpus's consecutive sentences. Each passage begins with one."""
    rows = index.table("passages").select(["run", "text"]).to_pylist()
    found: list[list[int]] = []
    opening = student.ids(student.opening)

    def ids(text: str) -> list[int]:
        return student.tokenizer(
            text, add_special_tokens=False, split_special_tokens=True
        ).input_ids

    for _, run in groupby((row for row in rows if row["run"] >= 0), lambda row: row["run"]):
        found.append([])
        for row in run:
            if len(found[-1]) >= PASSAGE_TOKENS - 8:
                found.append([])
            found[-1] += ids(" " * bool(found[-1]) + row["text"])
    random.Random(seed).shuffle(found)
    return [opening + own[:PASSAGE_TOKENS] for own in found[: -(-tokens // PASSAGE_TOKENS)]]


def imitation(student: Student, index: Index, settings: Teaching, seed: int, folder: Path) -> Any:
    """A trainer for one epoch of teacher forcing."""
    rows = passages(index, student, settings.imitation_tokens, seed)
    arguments = TrainingArguments(
        **_common(student, folder, seed),
        num_train_epochs=1,
        learning_rate=settings.imitation_rate,
        per_device_train_batch_size=IMITATION_BATCH,
    )
    tokenizer = copy.deepcopy(student.tokenizer)
    tokenizer.padding_side = "right"
    collator = DataCollatorForLanguageModeling(tokenizer, mlm=False)
    return Trainer(student.model, arguments, collator, Dataset.from_dict({"input_ids": rows}))


def reinforcement_options(
    student: Student, prompts: Sequence[Any], settings: Teaching, seed: int, folder: Path
) -> dict[str, Any]:
    """For any GRPO trainer. Its KL term is to the model in the folder that `student` came from."""
    arguments = GRPOConfig(
        **_common(student, folder, seed),
        max_steps=settings.steps_for(prompts[0] != student.opening),
        learning_rate=settings.learning_rate,
        lr_scheduler_type="constant",
        beta=settings.kl_weight,
        per_device_train_batch_size=GROUP * -(-settings.batch // GROUP),
        num_generations=GROUP,
        max_completion_length=settings.tokens,
        temperature=settings.temperature,
        chat_template_kwargs=TEMPLATE,
        disable_dropout=True,
        activation_checkpointing=student.model.device.type == "cuda",
    )
    rows = list(prompts) * -(-settings.batch // len(prompts))  # at least a batch
    data = Dataset.from_dict({"prompt": rows})
    return {"args": arguments, "train_dataset": data, "processing_class": student.tokenizer}


def reinforcement(
    student: Student,
    scorer: Scorer,
    prompts: Sequence[Any],
    settings: Teaching,
    seed: int,
    folder: Path,
) -> TokenGRPOTrainer:
    return TokenGRPOTrainer(
        student.model,
        scorer,
        **reinforcement_options(student, prompts, settings, seed, folder),
        kl_weight=settings.kl_weight,
        price_rate=settings.price_rate,
        with_prompt=prompts[0] != student.opening,
    )
