"""The numbers of Figure 2."""

from bertgrams.encoder.model import Encoder
from bertgrams.fitting.splits import count_sentences
from bertgrams.index.bleu import BleuTable
from bertgrams.index.centroids import Centroids
from bertgrams.paper.clause_pairs import read_aligned
from bertgrams.paper.long_range import long_range
from bertgrams.storage import map_arrays
from bertgrams.tables import write_csv, write_lines
from bertgrams.workflow.job import Job


def main(job: Job) -> None:
    settings, total = job.settings, count_sentences(job.input.clauses)
    rows, (grams, bleu) = long_range(
        Encoder.pinned(job.input.encoder, **job.hardware),
        Centroids.from_arrays(map_arrays(job.input.centroids)),
        BleuTable.from_arrays(map_arrays(job.input.bleu)),
        read_aligned(job.input.clauses),
        total,
        settings.index.gamma,
        settings.long_range.reach,
    )
    write_csv(job.output.table, rows)
    write_csv(job.output.summary, [grams, bleu])
    source = (
        "DiscoFuse"
        if settings.long_range.source == "discofuse"
        else f"mined from {job.values['corpus']}"
    )
    caption = (
        f"Figure 2. {total:,} real sentences (source: {source}) against as many fakes with "
        "exchanged second clauses. A position below the line p = 0.05 is inconclusive, which is "
        f"not evidence of no effect. For whole sentences, BERT-grams give d = "
        f"{grams['effect']:.2f} and AUC {grams['auc']:.3f}; BLEU gives d = {bleu['effect']:.2f} "
        f"and AUC {bleu['auc']:.3f}."
    )
    write_lines(job.output.caption, [caption])
