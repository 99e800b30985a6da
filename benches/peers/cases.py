"""Models of random parameters, and what locdep computes with them."""

import json
import subprocess
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Floats = NDArray[np.float32]

WORKSPACE = Path(__file__).resolve().parents[2]
#: The largest error of a forecast, as a share of the data's range.
FORECAST_TOLERANCE = 1e-4


@cache
def build(binary: str, profile: str) -> str:
    """Builds one of the workspace's programs, and returns its path."""
    command = ["cargo", "build", "--workspace", "--bin", binary, "--profile", profile]
    command.append("--message-format=json-render-diagnostics")
    lines = subprocess.check_output(command, cwd=WORKSPACE).splitlines()
    return str(next(filter(None, (json.loads(line).get("executable") for line in lines))))


@dataclass(frozen=True)
class Case:
    """`Case` in benches/src/bin/peer/case.rs."""

    model: str
    location: str
    width: int
    height: int
    channels: int = 1
    loss: str = "bce"
    masked: bool = True
    sizes: dict[str, int] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        frame = f"{self.width}x{self.height}x{self.channels}"
        sizes = [f"{name}{size}" for name, size in self.sizes.items()]
        return "-".join([self.model, self.location, self.loss, frame, *sizes])

    def json(self) -> str:
        return json.dumps(asdict(self))

    def write(self, folder: Path, profile: str) -> "Files":
        subprocess.check_call([build("peer", profile), "case", self.json(), folder])
        return Files(folder)


class Files:
    """What `peer case` wrote. benches/src/bin/peer/expected.rs lists the expected tensors."""

    def __init__(self, folder: Path) -> None:
        self.model = folder / "model.safetensors"
        self.onnx = folder / "step.onnx"
        self.expected = load_file(folder / "expected.safetensors")
        self.frames: Floats = self.expected["frames"]

    def check_forecasts(self, name: str, forecasts: Floats, count: int | None = None) -> None:
        """Raises unless `forecasts` are locdep's tensor `name`, or its first `count` frames."""
        expected = self.expected[name][:count]
        data_range = float(np.ptp(self.frames[np.isfinite(self.frames)]))
        np.testing.assert_allclose(
            forecasts.reshape(expected.shape),
            expected,
            rtol=0,
            atol=FORECAST_TOLERANCE * data_range,
            equal_nan=False,
        )
