"""The format that a command writes in."""

import sys
from argparse import Namespace


def output_format(args: Namespace) -> str:
    return args.format or ("table" if sys.stdout.isatty() else args.piped)
