"""One writer at a time, by a lock that the kernel drops when its holder dies."""

import fcntl
import os
from pathlib import Path
from typing import BinaryIO

from bertgrams.errors import BertgramsError

LOCK_FILE = ".bertgrams.lock"  # in every folder of results, and in every index
_CLAIMED: list[BinaryIO] = []


def lock(path: Path, wait: bool = True) -> BinaryIO:
    """Held until the returned file is closed. The file stays: removing it would admit two."""
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("a+b", buffering=0)
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        file.close()
        raise BertgramsError(
            f"another run ({path.read_text('utf-8')}) is alive in {path.parent}; wait for it"
        ) from None
    return file


def claim_folder(folder: Path) -> None:
    """Hold the folder until this process ends. Snakemake's own lock would outlive a `kill -9`."""
    file = lock(folder / LOCK_FILE, wait=False)
    file.truncate(0)
    file.write(f"process {os.getpid()} on {os.uname().nodename}".encode())
    _CLAIMED.append(file)
