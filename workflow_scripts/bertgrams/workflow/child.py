"""Processes that end with their parent. One that lived on could overwrite the next run's files.

`python -m bertgrams.workflow.child PARENT ARGUMENT...` is Snakemake as such a process.
"""

import os
import signal
import sys
import threading
import time

INTERRUPT = signal.SIGUSR1  # as Ctrl-C, which a script's background commands ignore


def end_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    signal.signal(INTERRUPT, signal.default_int_handler)
    end_with_parent(int(sys.argv.pop(1)))
    from snakemake.cli import main

    main()
