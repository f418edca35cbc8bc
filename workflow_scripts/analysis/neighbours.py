"""Tables 1 and 2."""

from bertgrams.encoder.model import Encoder
from bertgrams.paper.neighbours import neighbour_tables
from bertgrams.tables import write_csv
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    encoder, wanted = Encoder.pinned(job.input.encoder, **job.hardware), job.settings.neighbours
    tables = neighbour_tables(
        encoder, job.input.shards, job.input.train, wanted.queries, wanted.count
    )
    write_csv(job.output.table1, tables[0])
    write_csv(job.output.table2, tables[1])
