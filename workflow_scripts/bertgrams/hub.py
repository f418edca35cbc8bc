"""Finding a model's files: in a folder, in the cache, or on the Hugging Face hub."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
lazy import huggingface_hub
lazy from huggingface_hub.errors import GatedRepoError
lazy from transformers import AutoTokenizer
lazy from transformers.integrations import deepspeed
lazy from transformers.utils import logging

from bertgrams.errors import BertgramsError
from bertgrams.storage import data_fingerprint

# Never pickled weights or Python files, so that loading a model cannot run its author's code.
MODEL_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]


class Unreachable(BertgramsError):
    """The model is not on this machine, and could not be downloaded."""


def _has_weights(folder: Path) -> bool:
    return (folder / "config.json").is_file() and any(folder.glob("model*.safetensors"))


def _has_tokenizer(folder: Path) -> bool:
    return any(any(folder.glob(name)) for name in ("tokenizer.json", "vocab.*", "*.model"))


def model_folder(name: str, revision: str | None = None, chat: bool = False) -> Path:
    """The folder that holds the model, with its `chat` template if that is wanted.
    The network is used only if the cache lacks it."""
    folder = Path(name).expanduser()
    if not folder.is_dir():
        for offline in (True, False):
            try:
                found = huggingface_hub.snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=MODEL_FILES + ["*.jinja"] * chat,
                    ignore_patterns="*/*",
                    local_files_only=offline,
                )
            except GatedRepoError as error:
                raise BertgramsError(
                    f"model '{name}' is gated. Accept its terms at https://huggingface.co/{name}, "
                    "and sign in with `hf auth login`."
                ) from error
            except (OSError, ValueError) as error:
                if offline:
                    continue
                raise Unreachable(
                    f"model '{name}' is not a folder, is not cached and could not be downloaded "
                    f"({str(error).strip().splitlines()[0]}). Check the name, or run `hf download "
                    f"{name} --local-dir DIR` on a machine with a network and give DIR instead."
                ) from error
            folder = Path(found)
            if _has_weights(folder) and _has_tokenizer(folder):
                break
    if not _has_weights(folder):
        raise BertgramsError(
            f"model '{name}' needs config.json and model.safetensors. Pickled weights are never "
            "loaded: convert them with `save_pretrained`."
        )
    if not _has_tokenizer(folder):  # transformers would make up one of five tokens
        raise BertgramsError(
            f"model '{name}' has no tokenizer: {folder} needs tokenizer.json, or a vocabulary"
        )
    for file in folder.glob("model*.safetensors"):
        try:
            safe_open(file, "np")
        except SafetensorError as error:
            raise BertgramsError(f"{file} is damaged ({error}); download it again") from None
    return folder


def load_tokenizer(folder: Path, **options: Any) -> Any:
    """By transformers, which converts the older formats and is slow to import."""
    only_sentencepiece = not any(folder.glob("tokenizer.json")) and not any(folder.glob("vocab.*"))
    if only_sentencepiece and not all(map(_installed, ("sentencepiece", "google.protobuf"))):
        raise BertgramsError(
            f"{folder} has its tokenizer only as a SentencePiece model. Reading that needs "
            "`pip install sentencepiece protobuf`."
        )
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **options)


def _installed(module: str) -> bool:
    return bool(find_spec(module.partition(".")[0]) and find_spec(module))


def describe_model(name: str) -> dict[str, str | None]:
    """A name that works from any directory, and the hub revision if there is one."""
    folder = model_folder(name)
    if Path(name).expanduser().is_dir():
        return {"name": os.path.abspath(folder), "revision": None}
    return {"name": name, "revision": folder.name}


def model_fingerprint(name: str) -> str:
    """A model in a folder can change under the same name; one from the hub is pinned."""
    folder = Path(name).expanduser()
    return (
        data_fingerprint(sorted(f for f in folder.glob("*") if f.is_file()))
        if folder.is_dir()
        else ""
    )


def load_whole(kind: Any, folder: Path, **options: Any) -> Any:
    """A `transformers` model that runs none of its author's code. Once a trainer has set up
    DeepSpeed's ZeRO-3, every model that loads is cut up among the processes; this one is not."""
    logging.disable_progress_bar()
    held = getattr(deepspeed, "_hf_deepspeed_config_weak_ref", None)
    deepspeed.unset_hf_deepspeed_config()
    try:
        return kind.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, **options
        )
    finally:
        if config := held and held():
            deepspeed.set_hf_deepspeed_config(config)
