"""Running a method on a task once: its scores and its seconds are kept in a folder."""

import hashlib
import json
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from tasks import Task

Method = Callable[[list[str], str], Callable[[list[str]], Any]]
Run = dict[str, Any]  # `fit_seconds`, `score_seconds`, and under `scores` a list for each name


def _word_scores(words: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """A word is as bad as its worst token. One that has none takes its text's best."""
    overlap = (tokens[:, 0] < words[:, 1:]) & (tokens[:, 1] > words[:, :1])
    return np.where(overlap, tokens[:, 2], tokens[:, 2].max()).min(1)


def _columns(task: Task, name: str, results: Any) -> dict[str, list[float]]:
    """One method may give several named scores."""
    columns = {}
    for title, own in (results if isinstance(results, dict) else {name: results}).items():
        columns[title] = [float(result.text) for result in own]
        if task.words:
            pairs = zip(task.words, own, strict=True)
            found = [_word_scores(words, result.tokens) for words, result in pairs]
            columns[f"{title} by word"] = np.concatenate(found).tolist()
    return columns


def run_path(folder: Path, name: str, task: Task) -> Path:
    digest = hashlib.sha256(json.dumps([task.fit, task.texts]).encode()).hexdigest()[:8]
    return folder / name / f"{task.name.replace('/', '.')}.{task.split}.{digest}.json"


def run(
    folder: Path,
    name: str,
    method: Method,
    tasks: Sequence[Task],
    clock: Callable[[], float] = time.process_time,
) -> None:
    """`tasks` share their texts to fit on. They are passed over while another process has them."""
    paths = [run_path(folder, name, task) for task in tasks]
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(paths[0].with_suffix(".lock")).acquire(blocking=False)
    except Timeout:
        return
    with lock:
        if all(path.exists() for path in paths):
            return
        started = clock()
        score = method(tasks[0].fit, tasks[0].language)
        fit_seconds = clock() - started
        for task, path in zip(tasks, paths, strict=True):
            started = clock()
            results = score(task.texts)
            found = {"fit_seconds": fit_seconds, "score_seconds": clock() - started}
            found |= {"scores": _columns(task, name, results)}
            path.with_suffix(".partial").write_text(json.dumps(found))
            path.with_suffix(".partial").replace(path)
        print(f"{name}: {tasks[0].name}, fitted in {fit_seconds:.0f} s", flush=True)
