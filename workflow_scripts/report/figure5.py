"""The numbers of Figure 5."""

from pathlib import Path

from bertgrams.evaluation.perplexity import Judge
from bertgrams.paper.curves import curves
from bertgrams.storage import read_json
from bertgrams.tables import write_csv, write_lines
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    tokenizer, model = PieceTokenizer.load(job.input.tokenizer), read_json(job.input.judge)["model"]
    judge = Judge(**model, **job.hardware)

    def perplexity(samples: Ragged) -> dict[str, float]:
        return {"gpt2_ppl": judge.perplexity(tokenizer.decode(samples))}

    write_csv(job.output.table, curves(job.input.policies, job.input.test, perplexity))
    caption = (
        f"Figure 5. Perplexity under {Path(model['name']).name} of samples drawn during training. "
        "Repetitive text scores well too, so read it beside Figure 6."
    )
    write_lines(job.output.caption, [caption])
