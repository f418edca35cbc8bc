"""`select` in one process: the workflow's stages, one after another."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from bertgrams.index.folder import check_selectable, index_files
from bertgrams.privacy import new_files_masked, privacy_mask
from bertgrams.progress import log
from bertgrams.readers.locations import corpus_files
from bertgrams.scoring.scorer import Scorer
from bertgrams.selection.choosing import Selection, choose
from bertgrams.selection.output import check_output
from bertgrams.selection.planning import plan_selection
from bertgrams.selection.selector import Selector
from bertgrams.selection.shards import split_pool
from bertgrams.selection.sifting import sift
from bertgrams.settings import load_settings
from bertgrams.storage import read_json

Location = str | os.PathLike[str]


def select(
    index: Scorer | Location,
    pool: Location | Sequence[Location],
    output: Location,
    top: str | int = "10%",
    **settings: Any,
) -> Selection:
    """Write the rows of the `pool` files that are most like the corpus, as `bertgrams select` does.

    `top` is a share such as "10%", or a number of rows. Other keywords are sections of
    `config.yaml`, such as `reading={"column": "body"}`.
    """
    chosen, path = load_settings(settings, {"pool": {"top": top}}), Path(output).expanduser()
    locations = [pool] if isinstance(pool, str | os.PathLike) else pool
    files = corpus_files([os.fspath(own) for own in locations])
    if not isinstance(index, Scorer):
        index = Scorer.load(index, chosen.device, chosen.precision)
    check_selectable(index.index.manifest, index.index.name)
    check_output(path, files + (index_files(index.index.folder) if index.index.folder else []))
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        new_files_masked(privacy_mask(files)),
        tempfile.TemporaryDirectory(dir=path.parent, prefix=".bertgrams-") as folder,
    ):
        model, plan = Path(folder, "selector"), Path(folder, "plan")
        shards = split_pool(files, chosen, Path(folder, "shards"))
        log.info("%s", plan_selection(index, shards, chosen.pool.top, model, plan))
        planned, selector = read_json(plan), Selector.load(index, model)
        candidates, tallies = (
            [Path(folder, f"{n}.{kind}") for n in range(len(shards))]
            for kind in ("parquet", "json")
        )
        for n in range(len(shards)):
            sift(selector, planned["threshold"], shards, [n], candidates[n], tallies[n])
        return choose(shards, candidates, tallies, planned["wanted"], path)
