"""Write the best rows, and a summary."""

from bertgrams.selection.choosing import choose
from bertgrams.selection.shards import Shards
from bertgrams.storage import read_json
from bertgrams.tables import write_lines
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    shards, wanted = Shards(job.input.shards), read_json(job.input.plan)["wanted"]
    selection = choose(shards, job.input.candidates, job.input.tallies, wanted, job.output.rows)
    write_lines(job.output.summary, [str(selection)])
