"""The built-in models in PyTorch, written apart from locdep's code and loaded from its files."""

from pathlib import Path

import torch

from .file import ModelFile
from .pgp import Pgp
from .twin import Scoring, Step, Twin
from .vln import Vln
from .warp import Warp

__all__ = ["Scoring", "Step", "Twin", "load"]


def load(path: Path, layout: torch.memory_format = torch.channels_last) -> Twin:
    """The model in a locdep model file, at its first site."""
    file = ModelFile(path, layout)
    kinds: dict[str, type[Twin]] = {"vln": Vln, "pgp": Pgp, "warp": Warp}
    return kinds[file.model](file)
