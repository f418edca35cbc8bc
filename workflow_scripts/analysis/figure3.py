"""The numbers of Figure 3."""

from bertgrams.paper.granularity import granularity
from bertgrams.scoring.scorer import Scorer
from bertgrams.tables import write_csv, write_lines
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    scorer, wanted = Scorer.load(job.input.index.parent, **job.hardware), job.settings.granularity
    files = zip(job.input.centroids, job.input.examples, strict=True)
    rows = granularity(scorer, wanted.sentence, dict(zip(wanted.ks, files, strict=True)))
    write_csv(job.output.table, rows)
    caption = (
        f"Figure 3. Each token's reward with K BERT-grams for each word (γ = {scorer.index.gamma:g}"
        "). A word that the corpus never had earns 0."
    )
    write_lines(job.output.caption, [caption])
