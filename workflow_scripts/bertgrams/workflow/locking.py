"""One run at a time in a folder, by a lock that the kernel drops when the run dies."""

import fcntl
import os
from pathlib import Path

from bertgrams.errors import BertgramsError
from bertgrams.storage import LOCK_FILE


def claim_folder(folder: Path) -> None:
    """Hold the lock until this process ends. Snakemake's own lock would outlive a `kill -9`."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder / LOCK_FILE, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        owner = os.read(descriptor, 200).decode()
        raise BertgramsError(
            f"another run ({owner}) is alive in this folder; wait for it"
        ) from None
    os.ftruncate(descriptor, 0)
    os.write(descriptor, f"process {os.getpid()} on {os.uname().nodename}".encode())
