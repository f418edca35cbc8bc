"""The `bertgrams` command. Each subcommand is imported only when it is asked for."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from bertgrams.cli.arguments import parse
from bertgrams.errors import BertgramsError


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a cluster's jobs stop too
    try:
        if words[:1] == ["run"]:  # every other argument is Snakemake's, `--help` included
            return import_module("bertgrams.cli.run").main(words[1:])
        args = parse(words)
        import_module("bertgrams.progress").show_log()
        import_module(f"bertgrams.cli.{args.command}").main(args)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (BertgramsError, OSError) as error:
        print(
            "bertgrams:", import_module("bertgrams.tables").printable(str(error)), file=sys.stderr
        )
        return 1
    except KeyboardInterrupt:
        print("bertgrams: interrupted", file=sys.stderr)
        return 130
    return 0
