"""Draw one figure from its table."""

from bertgrams.paper.drawing import draw
from bertgrams.paper.embedding_figures import granularity, long_range, perturbation
from bertgrams.paper.training_figures import (
    diversity,
    equal_diversity,
    frontier,
    perplexity,
    rewards,
)
from bertgrams.workflow.job import Job

FIGURES = {  # with heights in inches
    "figure1": (perturbation, 5.6),
    "figure2": (long_range, 6.6),
    "figure3": (granularity, 4.8),
    "figure4": (rewards, 3.0),
    "figure5": (perplexity, 3.4),
    "figure6": (diversity, 3.0),
    "frontier": (frontier, 4.2),
    "equal_diversity": (equal_diversity, 3.2),
}


def main(job: Job) -> None:
    paint, height = FIGURES[job.wildcards["figure"]]
    caption = job.input.caption.read_text("utf-8")
    draw(paint, height, job.input.table, caption, job.output.png, job.output.pdf)
