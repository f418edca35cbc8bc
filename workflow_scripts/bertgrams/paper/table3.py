"""One row of the paper's Table 3."""

from bertgrams.evaluation.diversity import distinctness, is_direct_speech
from bertgrams.evaluation.perplexity import Judge
from bertgrams.index.bleu import BleuTable
from bertgrams.text.pieces import PieceTokenizer
from bertgrams.text.ragged import Ragged


def table3_row(
    samples: Ragged, tokenizer: PieceTokenizer, judge: Judge, bleu: BleuTable
) -> dict[str, float]:
    texts = tokenizer.decode(samples)
    return {
        "gpt2_ppl": judge.perplexity(texts),
        **distinctness(samples),
        "length": float(samples.lengths.mean()),
        "direct_speech": float(is_direct_speech(texts).mean()),
        "copied": float(bleu.is_copy(samples).mean()),
        "samples": len(samples),
    }
