"""The paper's recipes and `anchored`, as settings of the one REINFORCE loop."""

from dataclasses import dataclass, replace

from bertgrams.settings import Anchored, Reinforcing


@dataclass(frozen=True)
class Recipe:
    """Each default turns its term off. `config.yaml` says what the terms mean."""

    steps: int
    batch: int
    learning_rate: float
    snapshots: int = 1
    bleu_weight: float = 0.0
    bertgram_weight: float = 0.0
    guarded_for_kernel: bool = False
    beta: float = 0.0
    alpha: float = 0.0
    typicality_weight: float = 0.0
    guarded_weight: float = 0.0
    credit_decay: float = 0.0
    coverage_weight: float = 0.0
    price_rate: float = 0.0
    kl_weight: float = 0.0
    anchor_temperature: float = 1.0
    ml_weight: float = 0.0
    averaging: float = 0.0
    temperature: float = 1.0

    @classmethod
    def paper(cls, settings: Reinforcing, bertgram_weight: float) -> Recipe:
        """BLEU has the weight that BERT-grams leave."""
        recipe = cls(**dict(settings))
        return replace(recipe, bertgram_weight=bertgram_weight, bleu_weight=1 - bertgram_weight)

    @classmethod
    def anchored(cls, settings: Anchored) -> Recipe:
        return cls(**{name: value for name, value in settings if name != "runs"})
