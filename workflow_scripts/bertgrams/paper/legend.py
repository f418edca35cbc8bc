"""`python -m bertgrams.paper.legend RESULTS` prints Table 3, with a legend and samples."""

import sys
from pathlib import Path

import pandas as pd

from bertgrams.tables import printable

ROWS = {
    "ours": "RL with the paper's reward: BLEU and BERT-grams",
    "n-gram": "RL with BLEU alone",
    "ml": "the same small generator, trained only to imitate the corpus",
    "data": "real sentences that no generator has seen",
}
COLUMNS = {
    "gpt2_ppl": "GPT-2's perplexity; lower reads better, but repetition lowers it too",
    "rho": "the share of samples that are distinct; higher is more varied",
    "rho4": "the same for runs of four word pieces",
    "rho2": "the same for pairs of word pieces",
    "length": "word pieces in a sample",
    "direct_speech": "the share of samples with a quotation",
    "copied": "the share that are sentences of the corpus",
}


def explained_table(results: Path) -> str:
    table = pd.read_csv(results / "table3.csv")
    lines = [f"Table 3, from {table.samples[0]} samples of each row", ""]
    lines += [table.drop(columns="samples").round(2).to_string(index=False), ""]
    lines += [f"{name:>13}  {meaning}" for name, meaning in COLUMNS.items()]
    for name in table.model:
        first = (results / f"samples/{name}.txt").read_text("utf-8").partition("\n")[0]
        lines += ["", f"{name:>13}  {ROWS[name]}. Its first sample:", f"{'':15}{printable(first)}"]
    return "\n".join(lines)


if __name__ == "__main__":
    print(explained_table(Path(sys.argv[1])))
