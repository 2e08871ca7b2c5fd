"""An edit to a model's activations: one frozen value, however it was fitted."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from fairscreen.errors import InputError, check_choice
from fairscreen.files import atomic, check_format
from fairscreen.screeners import POSITIONS

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Edit:
    """After each of `layers`, replace the activation `h` by `h - (h @ read.T - target) @ write`."""

    read: torch.Tensor  # (layers, rank, width)
    write: torch.Tensor  # (layers, rank, width)
    target: torch.Tensor  # (layers, rank)
    layers: tuple[int, ...]
    positions: str
    model: str  # for messages; `weights` is what identifies it
    weights: str

    def __post_init__(self) -> None:
        check_choice("positions", self.positions, POSITIONS)
        shape = self.read.shape
        if (
            len(shape) != 3
            or (self.write.shape, self.target.shape) != (shape, shape[:2])
            or not shape[0] == len(self.layers) == len(set(self.layers))
        ):
            raise InputError(
                "An edit needs a read matrix, a write matrix and a target for each of its layers."
            )
        if not all(tensor.isfinite().all() for tensor in self._tensors().values()):
            raise InputError("An edit holds values that are not finite.")

    def apply(self, layer: int, hidden: torch.Tensor) -> torch.Tensor:
        """Edit activations of shape (..., width). The correction is computed in float32."""
        row = self.layers.index(layer)
        read, write, target = (tensor[row].to(hidden.device) for tensor in self._tensors().values())
        flat = hidden.flatten(end_dim=-2).float()
        excess = flat @ read.T - target
        return torch.addmm(flat, excess, write, alpha=-1).to(hidden.dtype).view_as(hidden)

    def check_model(self, name: str, weights: str) -> None:
        if weights != self.weights:
            raise InputError(
                f"This edit was fitted for {self.model} (weights {self.weights[:8]}), "
                f"not for {name} (weights {weights[:8]}). Fit one for this model."
            )

    @cached_property
    def digest(self) -> str:
        total = hashlib.sha256(json.dumps([self.layers, self.positions]).encode())
        for tensor in self._tensors().values():
            total.update(tensor.contiguous().numpy().tobytes())
        return total.hexdigest()

    def at(self, layers: tuple[int, ...]) -> "Edit":
        """At only some of its layers."""
        rows = [self.layers.index(layer) for layer in layers]
        return replace(
            self, read=self.read[rows], write=self.write[rows], target=self.target[rows], layers=layers
        )

    def rounded(self) -> "Edit":
        """With its matrices rounded to half precision, which halves its file."""
        return replace(self, read=self.read.half().float(), write=self.write.half().float())

    def save(self, path: Path | str) -> None:
        metadata = {
            "fairscreen_edit": str(FORMAT),
            "layers": json.dumps(self.layers),
            "positions": self.positions,
            "model": self.model,
            "weights": self.weights,
        }
        with atomic(Path(path)) as scratch:
            tensors = {
                name: _narrowest(tensor).contiguous().clone() for name, tensor in self._tensors().items()
            }
            save_file(tensors, scratch, metadata)

    def _tensors(self) -> dict[str, torch.Tensor]:
        return {"read": self.read, "write": self.write, "target": self.target}


def _narrowest(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.half() if tensor.half().float().equal(tensor) else tensor


def load_edit(path: Path | str) -> Edit:
    try:
        with safe_open(path, framework="pt") as file:
            metadata = file.metadata() or {}
            check_format(f"The edit {path}", metadata["fairscreen_edit"], FORMAT)
            read, write, target = (file.get_tensor(name).float() for name in ("read", "write", "target"))
        layers = tuple(json.loads(metadata["layers"]))
        return Edit(
            read, write, target, layers, metadata["positions"], metadata["model"], metadata["weights"]
        )
    except (OSError, SafetensorError, KeyError, ValueError):
        raise InputError(f"{path} is not a saved Fairscreen edit.") from None
