"""Summarise the draws, and keep a few samples of each point."""

from bertgrams.paper.frontier import frontier
from bertgrams.storage import read_json
from bertgrams.tables import write_csv, write_lines
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    draws = {path.stem: read_json(path) for path in job.input.draws}
    rows = frontier(draws)
    write_csv(job.output.table, rows)
    shown = {
        f"{model}, temperature {draw['temperature']}".removesuffix(", temperature None"): draw
        for model, own in draws.items()
        for draw in reversed(own)
    }
    lines = [line for name, draw in shown.items() for line in [f"# {name}", *draw["examples"], ""]]
    write_lines(job.output.samples, lines)
    count = next(row["draws"] for row in rows if row["model"] == "ml")
    caption = (
        "Quality against diversity; lower and further right is better. Each point is plain "
        f"sampling at the temperature beside it: the mean of {count} draws of "
        f"{rows[0]['samples']} from each run, with 95% intervals."
    )
    write_lines(job.output.caption, [caption])
