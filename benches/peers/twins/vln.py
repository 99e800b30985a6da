"""The Video Ladder Network."""

import torch.nn.functional as F
from torch import Tensor, nn

from .file import ModelFile
from .layers import Conv, ConvLstm, ConvTransposed, leaky
from .twin import State, Twin


class Level(nn.Module):
    """One level, which holds those above it."""

    def __init__(self, file: ModelFile, level: int) -> None:
        super().__init__()
        self.first = Conv(file, f"first{level}")
        self.skip = Conv(file, f"skip{level}")
        self.second = Conv(file, f"second{level}", dilation=2)
        self.lstm = ConvLstm(file, f"gates{level}", coupled=False)
        self.above = Level(file, level + 1) if level < file.sizes["levels"] else None
        self.merge = Conv(file, f"merge{level}")
        self.up = ConvTransposed(file, f"up{level}", stride=2)
        self.refine = Conv(file, f"refine{level}")
        self.hidden, self.cell = f"hidden{level}", f"cell{level}"

    def forward(self, inputs: list[Tensor], old: State, new: State) -> Tensor:
        x = self.second(leaky(self.first(*inputs))).add_(self.skip(*inputs))
        encoded = F.max_pool2d(x, 2, ceil_mode=True).relu()
        new[self.hidden], new[self.cell] = self.lstm(encoded, old[self.hidden], old[self.cell])
        above = [] if self.above is None else [self.above([encoded], old, new)]
        merged = leaky(self.merge(encoded, new[self.hidden], *above))
        up = F.leaky_relu(self.up(merged, like=x), 0.2)
        return leaky(self.refine(up).add_(up))


class Vln(Twin):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self.levels, self.features = file.sizes["levels"], file.sizes["width"]
        self.ladder, self.output = Level(file, 1), Conv(file, "output")

    def reset(self, batch: int) -> State:
        return {
            f"{name}{level}": self.zeros(batch, self.features, level)
            for level in range(1, self.levels + 1)
            for name in ("hidden", "cell")
        }

    def advance(self, state: State) -> tuple[Tensor, State]:
        new: State = {}
        raw = self.output(self.ladder(self.with_coordinates(state["frame"]), state, new))
        return raw, {**new, "frame": self.activate(raw) * self.visible}
