"""The type and range of every setting. Their values live in `config.yaml` alone."""

import codecs
import difflib
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    TypeAdapter,
    ValidationError,
    field_validator,
    model_validator,
)
lazy import pycountry

from bertgrams.errors import BertgramsError
from bertgrams.shipped import merged, read_defaults

Count = Annotated[int, Field(ge=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Paths = str | list[str]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @field_validator("*", mode="before")
    @classmethod
    def _null_from_the_command_line(cls, value: Any) -> Any:
        return None if value in ("null", "None") else value  # `--config` passes only strings

    @classmethod
    def partial(cls, values: Mapping[str, Any]) -> Self:
        """With these settings alone. Reading any other is an AttributeError."""
        fields = {}
        for name, value in values.items():
            kind: Any = cls.model_fields[name].annotation
            section = isinstance(kind, type) and issubclass(kind, Section)
            fields[name] = (kind.partial if section else TypeAdapter(kind).validate_python)(value)
        return cls.model_construct(**fields)


class Reading(Section):
    format: Literal["auto", "text", "markdown", "csv", "jsonl", "parquet"]
    encoding: str
    column: str | None
    document_column: str | None
    layout: Literal["auto", "lines", "wrapped"]
    language: str

    @field_validator("encoding")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            return codecs.lookup(name).name
        except LookupError:
            raise ValueError(f"unknown encoding '{name}'") from None

    @field_validator("language")
    @classmethod
    def _code(cls, name: str) -> str:
        """`de`, from `de`, `de-DE`, `deu` or `German`."""
        if name == "en":  # the list of languages is slow to load
            return name
        first = re.split("[-_]", name)[0]
        for field, value in (("alpha_2", first), ("alpha_3", first), ("name", name)):
            if found := pycountry.languages.get(**{field: value}):
                return getattr(found, "alpha_2", found.alpha_3)
        raise ValueError(f"unknown language '{name}'; give its ISO 639 code, such as de")


class Sampling(Section):
    min_pieces: Count
    max_pieces: Count | None
    max_sentences: Annotated[int, Field(ge=50)] | None
    calibration_share: Annotated[float, Field(gt=0, le=0.45)]
    test_share: Annotated[float, Field(gt=0, le=0.45)]
    max_held_out: Annotated[int, Field(ge=10)]

    @model_validator(mode="after")
    def _window(self) -> Self:
        if self.max_pieces is not None and self.max_pieces < self.min_pieces:
            raise ValueError("max_pieces is below min_pieces")
        return self


class Encoding(Section):
    name: str
    language: str | None
    layer: Annotated[int, Field(ge=0)] | Literal["auto", "last"]
    int8: bool


class Background(Section):
    writer: str | None
    samples: Count


class Indexing(Section):
    k: Count
    gamma: Positive | Literal["auto"]


class Jobs(Section):
    tokens_per_shard: Count
    tokens_per_bucket: Count
    threads: Count


class Architecture(Section):
    hidden: Annotated[int, Field(ge=4)]
    embedding: Count
    common_pieces: Count


class Pretraining(Section):
    steps: Count | None
    batch: Count
    learning_rate: Positive
    dropout: Annotated[float, Field(ge=0, lt=1)]
    patience: Count


class Reinforcing(Section):
    steps: Count
    batch: Annotated[int, Field(ge=2)]
    learning_rate: Positive
    beta: Weight
    alpha: Weight
    bertgram_weight: Share
    snapshots: Count


class Anchored(Section):
    steps: Count
    batch: Annotated[int, Field(ge=2)]
    learning_rate: Positive
    typicality_weight: Weight
    guarded_weight: Weight
    credit_decay: Share
    kl_weight: Weight
    price_rate: Weight
    anchor_temperature: Positive
    ml_weight: Weight
    coverage_weight: Weight
    averaging: Annotated[float, Field(ge=0, lt=1)]
    temperature: Positive
    runs: Count

    @property
    def uses_bert(self) -> bool:
        return bool(self.typicality_weight or self.guarded_weight or self.coverage_weight)


class Teaching(Section):
    imitation_tokens: Annotated[int, Field(ge=0)]
    imitation_rate: Positive
    steps: Count | None
    batch: Annotated[int, Field(ge=4)]
    tokens: Count
    learning_rate: Positive
    kl_weight: Weight
    price_rate: Weight
    temperature: Positive
    samples: Count

    def steps_for(self, prompted: bool) -> int:
        return self.steps or (15 if prompted else 30)


class Evaluation(Section):
    judge: str
    samples: Annotated[int, Field(ge=2)]


class Frontier(Section):
    temperatures: Annotated[list[Positive], Field(min_length=2)]
    draws: Annotated[int, Field(ge=2)]


class EqualDiversity(Section):
    rho2: Annotated[list[Annotated[float, Field(gt=0, lt=1)]], Field(min_length=1)]
    learning_rates: Annotated[list[Positive], Field(min_length=1)]
    betas: Annotated[list[Weight], Field(min_length=1)]
    steps: Count
    seeds: Annotated[int, Field(ge=2)]

    @field_validator("rho2", "learning_rates", "betas")
    @classmethod
    def _each_once(cls, values: list[float]) -> list[float]:
        return sorted(set(values))


class Query(Section):
    sentence: str
    word: str

    @model_validator(mode="after")
    def _contains_word(self) -> Self:
        if not self.word.strip() or self.word.lower() not in self.sentence.lower():
            raise ValueError(f"the word '{self.word}' is not in its sentence")
        return self


class Neighbours(Section):
    queries: Annotated[list[Query], Field(min_length=1)]
    count: Count


class Perturbation(Section):
    length: Annotated[int, Field(ge=2)]
    sentences: Count


class LongRange(Section):
    corpus: Paths | None
    source: Literal["mined", "discofuse"]
    sentences: Annotated[int, Field(ge=100)]
    reach: Count


class Granularity(Section):
    sentence: Annotated[str, Field(pattern=r"\w")]
    ks: Annotated[list[Count], Field(min_length=1)]


class Pool(Section):
    files: Paths | None
    index: str | None
    encoder: str | None
    top: str
    relative_to: str | None

    @field_validator("top", mode="before")
    @classmethod
    def _share_or_count(cls, value: Any) -> str:
        if share := re.fullmatch(r"(\d+\.?\d*|\.\d+) ?%", str(value)):
            if 0 < float(share[1]) <= 100:
                return f"{share[1]}%"
        elif re.fullmatch(r"[1-9]\d*", str(value)):
            return str(value)
        raise ValueError(f"give a share such as 10%, or a number of rows, not '{value}'")


class Settings(Section):
    corpus: Paths
    held_out: Paths | None
    against: Paths | None
    seed: Seed
    device: Annotated[str, Field(pattern=r"^(auto|cpu|cuda(:\d+)?)$")]
    precision: Literal["auto", "int8", "bf16", "fp32"]
    reading: Reading
    sample: Sampling
    encoder: Encoding
    index: Indexing
    background: Background
    jobs: Jobs
    pool: Pool
    policy: Architecture
    pretrain: Pretraining
    rl: Reinforcing
    anchored: Anchored
    teach: Teaching
    evaluation: Evaluation
    frontier: Frontier
    equal_diversity: EqualDiversity
    neighbours: Neighbours
    perturbation: Perturbation
    long_range: LongRange
    granularity: Granularity


def _describe(error: ValidationError, defaults: Mapping[str, Any]) -> str:
    faults: dict[str, list[str]] = {}
    for fault in error.errors():
        path, known, message = [], defaults, fault["msg"].removeprefix("Value error, ")
        for key in map(str, fault["loc"]):
            if not isinstance(known, Mapping):
                break  # the rest of the location names a member of a union
            path.append(key)
            if key not in known:
                close = difflib.get_close_matches(key, list(known), 1)
                message = "unknown setting" + (f"; did you mean '{close[0]}'?" if close else "")
                break
            known = known[key]
        faults.setdefault(".".join(path), []).append(message)
    return "bad settings:" + "".join(f"\n  {k}: {'; or '.join(v)}" for k, v in faults.items())


def load_settings(*overlays: Mapping[str, Any]) -> Settings:
    """The defaults, with each overlay laid over them in turn."""
    values = defaults = read_defaults()
    for overlay in overlays:
        if not isinstance(overlay, Mapping):
            raise BertgramsError("bad settings: expected lines of `key: value`")
        if isinstance(overlay.get("encoder"), Mapping) and "name" in overlay["encoder"]:
            values = merged(values, {"encoder": {"language": None}})  # a named encoder is obeyed
        values = merged(values, overlay)
    try:
        return Settings.model_validate({k: v for k, v in values.items() if k != "pathvars"})
    except ValidationError as error:
        raise BertgramsError(_describe(error, defaults)) from None


def without_none(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def fit_overlay(encoder: Any, layer: Any, k: Any, gamma: Any) -> dict[str, Any]:
    """The arguments that `bertgrams fit` and `Scorer.fit` share, as an overlay."""
    return {
        "encoder": without_none({"name": encoder and str(encoder), "layer": layer}),
        "index": without_none({"k": k, "gamma": gamma}),
    }
