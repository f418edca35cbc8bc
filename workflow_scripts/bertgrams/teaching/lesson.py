"""A whole run of `bertgrams teach`, in a working folder from which it resumes."""

import random
import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bertgrams.errors import BertgramsError
from bertgrams.progress import log
from bertgrams.scoring.scorer import Scorer
from bertgrams.settings import Settings
from bertgrams.storage import read_json, write_json
from bertgrams.teaching.stages import imitation, reinforcement, train
from bertgrams.teaching.student import Student, plain_sampling

HELD_OUT_SHARE = 0.1  # of the prompts, which are only sampled from


def _prompts(student: Student, given: Sequence[str], settings: Settings) -> tuple[list, list]:
    """Those to train on, and one for each sample."""
    chosen, context = settings.teach, getattr(student.model.config, "max_position_embeddings", None)
    distinct = sorted(set(given))
    random.Random(settings.seed).shuffle(distinct)
    prompts = [*map(student.prompt, distinct)] or [student.opening]
    longest = max(len(student.ids(prompt)) for prompt in prompts)
    if context and longest + chosen.tokens > context:
        raise BertgramsError(
            f"the longest prompt has {longest:,} tokens, and {chosen.tokens} are to follow, "
            f"but the model reads only {context:,}. Shorten the prompts, or lower --tokens."
        )
    held = int(HELD_OUT_SHARE * len(prompts))
    if given and not held:
        log.info("with so few prompts, the samples are of those that are trained on")
    asked = prompts[:held] or prompts
    return prompts[held:], [asked[n % len(asked)] for n in range(chosen.samples)]


def _finish(student: Student, checkpoints: Path, folder: Path) -> None:
    student.save(checkpoints / "model")
    (checkpoints / "model").rename(folder)
    shutil.rmtree(checkpoints)


def teach(
    scorer: Scorer, model: Path, given: Sequence[str], settings: Settings, work: Path
) -> dict[str, Any]:
    """Leave the model in `work/taught`. Returns the `prompts` given, and samples `before` and
    `after`. What an earlier run with the same arguments has left in `work` is not done again."""
    load = partial(Student.load, device=settings.device, precision=settings.precision)
    chosen, seed, student = settings.teach, settings.seed, load(model)
    prompts, asked = _prompts(student, given, settings)
    sampling = chosen.tokens, seed, chosen.temperature
    if not (first := work / f"before-{len(asked)}.json").exists():
        log.info("Sampling the model as it is.")
        write_json(first, student.write(asked, *sampling))
    if not any(before := read_json(first)):
        raise BertgramsError(f"the model gives no answer in {chosen.tokens} tokens; raise --tokens")
    if not given and "passages" not in scorer.index.parts:
        log.info("This index has no text to imitate.")
    elif not given and chosen.imitation_tokens:
        if not (work / "imitated").exists():
            log.info("Imitating the corpus.")
            train(imitation(student, scorer.index, chosen, seed, work / "imitating"))
            _finish(student, work / "imitating", work / "imitated")
        student = load(work / "imitated")
    if not (work / "taught").exists():
        log.info("Learning from the reward of each token.")
        train(reinforcement(student, scorer, prompts, chosen, seed, work / "learning"))
        student.model.generation_config.update(**plain_sampling(chosen.temperature))
        _finish(student, work / "learning", work / "taught")
    del student
    after = load(work / "taught").write(asked, *sampling)
    shown = [own if isinstance(own, str) else own[0]["content"] for own in asked]
    return {"prompts": shown if given else [""] * len(shown), "before": before, "after": after}
