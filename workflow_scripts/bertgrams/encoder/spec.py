"""Which encoder, which revision of it, and which layer."""

from dataclasses import dataclass
from typing import Any

from bertgrams.errors import BertgramsError
from bertgrams.hub import describe_model, model_folder
from bertgrams.storage import read_json


@dataclass(frozen=True)
class EncoderSpec:
    name: str
    revision: str | None = None
    layer: int | str = "auto"
    int8: bool = False  # whether `precision: auto` may mean 8 bits


def resolve_layer(layer: int | str, config: dict[str, Any]) -> int:
    depth = config.get("num_hidden_layers") or config.get("n_layers")
    if not depth or config.get("is_encoder_decoder"):
        raise BertgramsError(
            f"encoder.name: a {config.get('model_type')} model is not a BERT-like encoder"
        )
    if isinstance(layer, str):
        return {"last": depth, "auto": max(1, round(depth * 2 / 3))}[layer]
    if not 0 <= layer <= depth:
        raise BertgramsError(
            f"encoder.layer: {layer} is outside this encoder's range, 0 to {depth}"
        )
    return layer


def pin_encoder(name: str, layer: int | str, int8: bool) -> EncoderSpec:
    """Fetch the encoder if need be, and settle its revision and the layer's number."""
    model = describe_model(name)
    config = read_json(model_folder(name) / "config.json")
    return EncoderSpec(str(model["name"]), model["revision"], resolve_layer(layer, config), int8)
