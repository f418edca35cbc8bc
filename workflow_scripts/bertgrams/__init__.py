"""How much does this text read like my corpus, token by token?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bertgrams.errors import BertgramsError

if TYPE_CHECKING:
    from bertgrams.evaluation.comparison import evaluate
    from bertgrams.scoring.results import TextScore, TokenScore, to_frame
    from bertgrams.scoring.scorer import Scorer
    from bertgrams.selection.in_process import select

__all__ = ["BertgramsError", "Scorer", "TextScore", "TokenScore", "evaluate", "select", "to_frame"]
__version__ = "0.1.0"

# Imported on first use, so that the Snakefile and `--help` never wait for torch.
_MODULES = {
    "Scorer": "scoring.scorer",
    "TextScore": "scoring.results",
    "TokenScore": "scoring.results",
    "evaluate": "evaluation.comparison",
    "select": "selection.in_process",
    "to_frame": "scoring.results",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'bertgrams' has no attribute {name!r}")
    return getattr(import_module(f"bertgrams.{_MODULES[name]}"), name)
