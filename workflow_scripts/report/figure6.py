"""The numbers of Figure 6."""

from bertgrams.evaluation.diversity import distinctness
from bertgrams.paper.curves import curves
from bertgrams.tables import write_csv, write_lines
from bertgrams.workflow.job import Job

CAPTION = (
    "Figure 6. Diversity of samples drawn during training; n-grams are pooled over the samples."
)


def main(job: Job) -> None:
    write_csv(job.output.table, curves(job.input.policies, job.input.test, distinctness))
    write_lines(job.output.caption, [CAPTION])
