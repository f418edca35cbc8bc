"""`bertgrams select`: the rows of a pool that are most like the corpus."""

from argparse import Namespace

from bertgrams.cli.pool import run_pool
from bertgrams.index.folder import check_selectable, read_manifest


def main(args: Namespace) -> None:
    check_selectable(read_manifest(args.index), args.index)
    run_pool(args, top=args.top)
