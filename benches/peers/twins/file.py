"""Reading a locdep model file."""

import json
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor


class ModelFile:
    """The description, and the tensors with those of the first site under their plain names."""

    def __init__(self, path: Path, layout: torch.memory_format) -> None:
        with safe_open(path, "pt") as file:
            description = json.loads(file.metadata()["locdep"])["description"]
        spec = description["wiring"]["built_in"]
        [(model, sizes)] = spec["architecture"].items()
        self.model: str = model
        self.sizes: dict[str, int] = sizes
        self.location: str = spec["location"]
        self.loss: str = spec["loss"]
        self.height: int = spec["frame"]["height"]
        self.width: int = spec["frame"]["width"]
        self.context: int = description["data"]["context"]
        self.layout = layout
        self.tensors = {
            name.removeprefix("sites.0."): tensor for name, tensor in load_file(path).items()
        }

    def grid(self, name: str) -> Tensor:
        """A stored `[height][width][channels]` as `(1, C, H, W)`."""
        return self.tensors[name][None].permute(0, 3, 1, 2).clone(memory_format=self.layout)
