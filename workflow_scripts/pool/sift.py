"""Both passes over a few shards of the pool."""

from bertgrams.selection.selector import Selector
from bertgrams.selection.shards import Shards
from bertgrams.selection.sifting import sift
from bertgrams.storage import read_json
from bertgrams.workflow.job import Job
from bertgrams.workflow.pinned import pinned_scorer


def main(job: Job) -> None:
    selector = Selector.load(pinned_scorer(job.input.pin, **job.hardware), job.input.selector)
    shards, part, parts = Shards(job.input.shards), int(job.wildcards["part"]), job.values["parts"]
    own = range(len(shards) * part // parts, len(shards) * (part + 1) // parts)
    threshold = read_json(job.input.plan)["threshold"]
    sift(selector, threshold, shards, own, job.output.candidates, job.output.tally)
