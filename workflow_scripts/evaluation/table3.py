"""Sample each policy, and judge it beside test sentences."""

import numpy as np

from bertgrams.evaluation.perplexity import Judge
from bertgrams.fitting.splits import read_pieces
from bertgrams.index.bleu import BleuTable
from bertgrams.paper.table3 import table3_row
from bertgrams.policy.decoding import sample
from bertgrams.policy.files import load_policy
from bertgrams.storage import map_arrays, read_json
from bertgrams.tables import write_csv, write_lines
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    tokenizer = PieceTokenizer.load(job.input.tokenizer)
    bleu = BleuTable.from_arrays(map_arrays(job.input.bleu))
    judge = Judge(**read_json(job.input.judge)["model"], **job.hardware)
    data = read_pieces(job.input.test, stop=job.settings.evaluation.samples)
    # As many samples as there are test sentences, since diversity falls with their number.
    policies = (load_policy(path, **job.hardware)[0] for path in job.input.policies)
    drawn = [sample(p, len(data), np.random.default_rng(job.settings.seed)) for p in policies]
    rows = []
    for path, samples in zip(job.output.samples, [*drawn, data], strict=True):
        write_lines(path, tokenizer.decode(samples))
        rows.append({"model": path.stem} | table3_row(samples, tokenizer, judge, bleu))
    write_csv(job.output.table, rows)
