"""Measure independent draws from one policy, or from the test split."""

import zlib

import numpy as np

from bertgrams.evaluation.perplexity import Judge
from bertgrams.fitting.splits import count_sentences, read_pieces
from bertgrams.paper.draws import data_draws, measure_draws, policy_draws
from bertgrams.policy.files import load_policy
from bertgrams.scoring.scorer import Scorer
from bertgrams.storage import read_json, write_json
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    sweep, model = job.settings.frontier, job.wildcards["model"]
    size = min(job.settings.evaluation.samples, count_sentences(job.input.test))
    rng = np.random.default_rng([job.settings.seed, zlib.crc32(model.encode())])
    if model == "data":
        draws = data_draws(read_pieces(job.input.source), sweep.draws, size, rng)
    else:
        policy, facts = load_policy(job.input.source, **job.hardware)
        # Further runs of a recipe only confirm its operating point.
        swept = [] if model.startswith("anchored-") else sweep.temperatures
        temperatures = sorted({*swept, facts["temperature"]})
        draws = policy_draws(policy, temperatures, sweep.draws, size, rng)
    scorer = Scorer.load(job.input.index.parent, **job.hardware)
    judge = Judge(**read_json(job.input.judge)["model"], **job.hardware)
    write_json(job.output.draws, measure_draws(draws, scorer, judge))
