"""Policies and checkpoints on disk: safetensors and JSON, never pickle."""

import hashlib
import json
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

import desim

from ..._plumbing.atomic import write_atomically
from ..._plumbing.records import write_policy_record
from .learner import Learner

WEIGHTS = "policy.safetensors"
CHECKPOINT = "checkpoint.safetensors"


def comparable(scenario: dict[str, Any]) -> dict[str, Any]:
    """Without its topology's empty lists, which an earlier version may have had no key for."""
    return scenario | {"topology": {k: v for k, v in scenario["topology"].items() if v != []}}


def save_policy(folder: Path, weights: dict[str, Tensor], record: dict[str, Any]) -> None:
    data = safetensors.torch.save({name: tensor.cpu() for name, tensor in weights.items()})
    write_atomically(folder / WEIGHTS, data)
    write_policy_record(folder, record | {"sha256": hashlib.sha256(data).hexdigest()})


def load_weights(folder: Path, record: dict[str, Any]) -> dict[str, Tensor]:
    path = folder / WEIGHTS
    data = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(data).hexdigest() != record.get("sha256"):
        raise desim.InputError(f"{path} is missing or damaged. Restore it, or train it again.")
    return safetensors.torch.load(data)


def save_checkpoint(folder: Path, learner: Learner, state: dict[str, Any]) -> None:
    tensors = {f"learner/{name}": tensor for name, tensor in learner.state_dict().items()}
    for name, optimiser in learner.optimisers.items():
        for index, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{name}/{index}/{key}": tensor for key, tensor in moments.items()}
    on_cpu = {name: tensor.cpu() for name, tensor in tensors.items()}
    data = safetensors.torch.save(on_cpu, {"state": json.dumps(state)})
    write_atomically(folder / CHECKPOINT, data)


def read_checkpoint(folder: Path) -> tuple[dict[str, Any], dict[str, Tensor]]:
    try:
        with safe_open(folder / CHECKPOINT, "pt") as file:
            # Copies, or the file stays mapped, and Windows refuses to replace it.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return json.loads(file.metadata()["state"]), tensors
    except SafetensorError:
        message = f"{folder / CHECKPOINT} is damaged. Delete it to train from the start."
        raise desim.InputError(message) from None


def restore(learner: Learner, tensors: dict[str, Tensor]) -> None:
    def under(prefix: str) -> dict[str, torch.Tensor]:
        return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}

    learner.load_state_dict(under("learner/"))
    for name, optimiser in learner.optimisers.items():
        saved = optimiser.state_dict()
        moments = {index: under(f"{name}/{index}/") for index in saved["param_groups"][0]["params"]}
        optimiser.load_state_dict(saved | {"state": {i: m for i, m in moments.items() if m}})
