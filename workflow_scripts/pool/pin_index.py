"""Note which index scores the pool, and download its encoder if need be."""

import os
from pathlib import Path

from bertgrams.hub import model_folder
from bertgrams.index.folder import read_manifest
from bertgrams.storage import fingerprint, write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    given, moved = job.settings.pool.index, job.settings.pool.encoder
    folder = Path(given).expanduser() if given else job.input.index.parent
    manifest = read_manifest(folder)
    if not moved:
        model_folder(manifest["encoder"]["name"], manifest["encoder"]["revision"])
    pin = {
        "folder": os.path.abspath(folder),
        "fingerprint": fingerprint(manifest),
        "encoder": moved,
    }
    write_json(job.output.pin, pin)
