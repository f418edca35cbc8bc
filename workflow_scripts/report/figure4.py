"""The numbers of Figure 4."""

from bertgrams.paper.curves import curves
from bertgrams.scoring.scorer import Scorer
from bertgrams.tables import write_csv, write_lines
from bertgrams.text.ragged import Ragged
from bertgrams.workflow.job import Job

CAPTION = (
    "Figure 4. The policy's entropy, and both rewards without their weights, on samples drawn "
    "during training. The data are test sentences."
)


def main(job: Job) -> None:
    scorer = Scorer.load(job.input.index.parent, **job.hardware)

    def rewards(samples: Ragged) -> dict[str, float]:
        kernel = samples.means(scorer.measure_pieces(samples).reward)
        return {"bertgram": kernel.mean(), "bleu": scorer.index.bleu.score(samples).mean()}

    write_csv(job.output.table, curves(job.input.policies, job.input.test, rewards))
    write_lines(job.output.caption, [CAPTION])
