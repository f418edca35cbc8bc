"""Policies and checkpoints on disk: safetensors with a version and a checksum."""

import json
from pathlib import Path
from typing import Any

import torch
import xxhash
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from bertgrams.errors import BertgramsError
from bertgrams.hardware import choose_device, choose_dtype
from bertgrams.policy.gru import Policy
from bertgrams.storage import atomic

FORMAT_VERSION = 1


def _digest(tensors: dict[str, Tensor]) -> str:
    digest = xxhash.xxh3_64()
    for name in sorted(tensors):
        digest.update(f"{name}{tuple(tensors[name].shape)}".encode())
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()


def save_tensors(path: Path, tensors: dict[str, Tensor], facts: dict[str, Any]) -> None:
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    stored["facts"] = torch.frombuffer(bytearray(json.dumps(facts).encode()), dtype=torch.uint8)
    with atomic(path) as partial:
        partial.write_bytes(save(stored, {"bertgrams": f"{FORMAT_VERSION}:{_digest(stored)}"}))


def load_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if not path.is_file():
        raise BertgramsError(f"{path}: no such file")
    try:
        with safe_open(path, "pt") as file:
            version, digest = file.metadata()["bertgrams"].split(":")
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError, KeyError, TypeError, ValueError:
        version, digest, tensors = str(FORMAT_VERSION), "", {}
    if version != str(FORMAT_VERSION):
        raise BertgramsError(f"{path} has format version {version}: upgrade bertgrams")
    if digest != _digest(tensors):
        raise BertgramsError(f"{path} is damaged, or is not ours. Delete it to train afresh.")
    return tensors, json.loads(tensors.pop("facts").numpy().tobytes())


def place(policy: Policy, device: str, precision: str) -> Policy:
    policy.to(choose_device(device)).dtype = choose_dtype(choose_device(device), precision)
    return policy


def save_policy(path: Path, policy: Policy, **facts: Any) -> None:
    save_tensors(path, policy.state_dict(), {"architecture": policy.architecture} | facts)


def load_policy(
    path: Path, device: str = "auto", precision: str = "auto"
) -> tuple[Policy, dict[str, Any]]:
    """The policy, and the facts that it was saved with."""
    tensors, facts = load_tensors(path)
    if "architecture" not in facts:
        raise BertgramsError(f"{path} is a training checkpoint, not a policy")
    tables = tensors["pieces"], tensors["counts"], tensors["length_counts"]
    policy = Policy(*tables, **facts["architecture"])
    policy.load_state_dict(tensors)
    return place(policy, device, precision), {"temperature": 1.0} | facts
