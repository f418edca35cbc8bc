"""Processes that end with their parent. One that lived on could overwrite the next run's files.

`python -m bertgrams.workflow.child PARENT ARGUMENT...` is Snakemake as such a process.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

lazy import psutil
lazy import snakemake.cli

INTERRUPT = signal.SIGUSR1  # as Ctrl-C, which a script's background commands ignore


def end_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _stop(*_: object) -> None:
    """Snakemake cancels a cluster's jobs, but would wait for those on this machine."""
    for number in (
        signal.SIGINT,
        INTERRUPT,
    ):  # both may come, and must not cut the cancelling short
        signal.signal(number, lambda *_: None)
    for job in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            job.kill()
    raise KeyboardInterrupt


if __name__ == "__main__":
    signal.signal(signal.SIGINT, _stop)
    signal.signal(INTERRUPT, _stop)
    end_with_parent(int(sys.argv.pop(1)))
    snakemake.cli.main()
