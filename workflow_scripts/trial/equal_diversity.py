"""Judge each run's samples, beside tempered ML's at the same diversity."""

import pandas as pd

from bertgrams.evaluation.perplexity import Judge
from bertgrams.index.bleu import BleuTable
from bertgrams.paper.draws import SAMPLES_KEPT
from bertgrams.paper.equal_diversity import summary
from bertgrams.paper.table3 import table3_row
from bertgrams.paper.trial import at_diversity
from bertgrams.policy.files import load_policy
from bertgrams.progress import Progress
from bertgrams.storage import map_arrays, read_json
from bertgrams.tables import write_csv, write_lines
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    tokenizer, size = PieceTokenizer.load(job.input.tokenizer), job.settings.evaluation.samples
    bleu = BleuTable.from_arrays(map_arrays(job.input.bleu))
    judge = Judge(**read_json(job.input.judge)["model"], **job.hardware)
    ml, _ = load_policy(job.input.ml, **job.hardware)
    points = [*map(read_json, job.input.runs)]
    for target, seed in dict.fromkeys((point["target"], point["seed"]) for point in points):
        temperature, samples = at_diversity(ml, target, size, seed)
        own = {"model": "ml", "seed": seed, "target": target, "temperature": temperature}
        points.append(dict.fromkeys(points[0]) | own | {"samples": samples.tolist()})

    sweep = [point for path in job.input.sweep for point in read_json(path)]
    rows, lines, progress = [], [], Progress("sets of samples judged", len(points) + len(sweep))
    for point in points:
        samples = Ragged.of(point.pop("samples"))
        judged = table3_row(samples, tokenizer, judge, bleu)
        rows.append(dict.fromkeys(["model", "seed", "rho2", "gpt2_ppl"]) | point | judged)
        lines += ["# {model}, ρ2 {target}, seed {seed}".format(**point)]
        lines += [*tokenizer.decode(samples[:SAMPLES_KEPT]), ""]
        progress.advance()
    write_csv(job.output.table, rows)
    write_csv(job.output.summary, summary(pd.DataFrame(rows)))
    for point in sweep:  # only now, when it can have no part in the choice of settings
        point["gpt2_ppl"] = judge.perplexity(tokenizer.decode(Ragged.of(point.pop("samples"))))
        progress.advance()
    write_csv(job.output.sweep, sweep)
    write_lines(job.output.samples, lines)
    chosen = dict.fromkeys(
        "{model} at {target}: {learning_rate:g}, {beta:g}".format(**row)
        for row in rows
        if row["model"] != "ml"
    )
    caption = (
        "Perplexity at equal diversity; lower is better. Each dot is a seed, and each bar the 95% "
        f"interval of their geometric mean. RL stops where {size} samples first have that ρ2, or "
        "at its last step, and a change of temperature closes the gap that is left. "
        "The reward of 'n-gram' is BLEU; 'ours' adds the paper's reward to that, and 'guarded' "
        "fluency and likeness. 'ml' is one model without RL, sampled at a low temperature. "
        f"Learning rate and β: {'; '.join(chosen)}."
    )
    write_lines(job.output.caption, [caption])
