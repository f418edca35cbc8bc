"""`bertgrams export`: a copy of an index that is fit to share."""

from argparse import Namespace

from bertgrams.cli.info import describe
from bertgrams.cli.options import open_scorer
from bertgrams.fitting.export import export_index


def main(args: Namespace) -> None:
    scorer = open_scorer(args)
    export_index(scorer.index, scorer.encoder, args.output)
    print(describe(args.output))
