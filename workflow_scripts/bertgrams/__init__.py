"""How much does this text read like my corpus, token by token?"""

from bertgrams.errors import BertgramsError

# Imported on first use, so that the Snakefile and `--help` never wait for torch.
lazy from bertgrams.evaluation.comparison import evaluate
lazy from bertgrams.scoring.results import TextScore, TokenScore, to_frame
lazy from bertgrams.scoring.scorer import Scorer
lazy from bertgrams.selection.in_process import select

__all__ = ["BertgramsError", "Scorer", "TextScore", "TokenScore", "evaluate", "select", "to_frame"]
__version__ = "0.1.0"
