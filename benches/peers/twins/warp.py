"""`warp`: a small ladder that forecasts where each patch goes, and shifts it there."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .file import ModelFile
from .layers import Conv, ConvLstm, ConvTransposed, leaky
from .twin import State, Twin


class Shift(nn.Module):
    """Filters each cell with its own two kernels, as banded matrices on both sides of a patch."""

    def __init__(self, cell: int, reach: int) -> None:
        super().__init__()
        self.cell, self.reach, self.span = cell, reach, cell + 2 * reach
        offsets = torch.arange(self.span) - torch.arange(cell)[:, None]
        #: `(taps, cell * span)`: lays each tap along its diagonal.
        self.diagonals = (offsets.flatten() == torch.arange(2 * reach + 1)[:, None]).float()

    def forward(self, frame: Tensor, logits: Tensor) -> Tensor:
        (batch, channels, height, width), (rows, columns) = frame.shape, logits.shape[2:]
        cell, reach, span = self.cell, self.reach, self.span
        # Softmax is much faster across an outer axis than along a short inner one.
        kernels = (3 * logits).reshape(batch, 2, -1, rows * columns).softmax(2)
        down, across = (
            (kernel.mT @ self.diagonals).reshape(batch, 1, rows, columns, cell, span)
            for kernel in kernels.unbind(1)
        )
        margins = reach, reach + -width % cell, reach, reach + -height % cell
        patches = F.pad(frame, margins, "replicate").unfold(2, span, cell).unfold(3, span, cell)
        cells = (down @ patches @ across.mT).transpose(3, 4)
        return cells.reshape(batch, channels, rows * cell, columns * cell)[..., :height, :width]


@torch.no_grad()
def motion(now: Tensor, before: Tensor, cell: int, reach: int) -> Tensor:
    """Block matching: for each cell, the odds of each row offset and then of each column offset."""
    (batch, channels, height, width), span, taps = now.shape, cell + 2 * reach, 2 * reach + 1
    now, before = (F.pad(x, (0, -width % cell, 0, -height % cell)) for x in (now, before))
    rows, columns = now.shape[2] // cell, now.shape[3] // cell
    cells = now.reshape(batch, channels, rows, cell, columns, cell).permute(0, 2, 4, 1, 3, 5)
    patches = F.pad(before, (reach,) * 4).unfold(2, span, cell).unfold(3, span, cell)
    # Each cell is the kernel of its own group.
    matches = F.conv2d(
        patches.permute(0, 2, 3, 1, 4, 5).reshape(1, -1, span, span),
        cells.reshape(-1, channels, cell, cell),
        groups=batch * rows * columns,
    )
    matches = matches.reshape(batch, rows, columns, -1).permute(0, 3, 1, 2)
    energy = F.avg_pool2d((now * now + before * before).sum(1, keepdim=True), cell) * (cell**2 / 2)
    # Means over a cell and its eight neighbours.
    matches, energy = (F.avg_pool2d(x, 3, 1, 1) for x in (matches, energy))
    scores = (matches * (24 / (energy + 0.1 * cell / 9))).permute(0, 2, 3, 1)
    odds = scores.softmax(3).unflatten(3, (taps, taps))
    return 3 * torch.cat([odds.sum(4), odds.sum(3)], 3).permute(0, 3, 1, 2)


class Warp(Twin):
    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self.depth, cell = file.sizes["depth"], file.sizes["cell"]
        self.cell_level = cell.bit_length() - 1
        levels = range(1, self.depth + 1)
        self.down = nn.ModuleList(Conv(file, f"down{level}", stride=2) for level in levels)
        self.moves = Conv(file, "moves") if file.sizes["motion"] else None
        self.lstm = ConvLstm(file, "gates", coupled=True)
        self.merge = Conv(file, "merge")
        self.up = nn.ModuleList(ConvTransposed(file, f"up{n}", stride=2) for n in levels[:-1])
        self.kernels, self.shift = Conv(file, "kernels"), Shift(cell, file.sizes["reach"])
        self.look = Conv(file, "look", stride=2)
        self.mix = ConvTransposed(file, "mix", stride=2)

    def reset(self, batch: int) -> State:
        frames = {name: self.zeros(batch, self.channels) for name in ("previous", "expected")}
        return frames | {
            name: self.zeros(batch, self.lstm.channels, self.depth) for name in ("hidden", "cell")
        }

    def observe(self, frame: Tensor, seen: Tensor, state: State) -> State:
        return {**state, "frame": frame, "seen": seen}

    def advance(self, state: State) -> tuple[Tensor, State]:
        seen, expected = state["seen"], state["expected"]
        now = state["frame"].where(seen, expected)
        change, error = (now - state["previous"]).tanh(), (now - expected).tanh()
        inputs, encoded = self.with_coordinates(now, change, error, seen.float()), []
        for down in self.down:
            summed = down(*inputs)
            if self.moves is not None and down is self.down[-1]:
                odds = motion(now, state["previous"], 2**self.depth, self.shift.reach)
                summed = summed + self.moves(odds)
            inputs = [leaky(summed)]
            encoded += inputs
        hidden, cell = self.lstm(encoded[-1], state["hidden"], state["cell"])
        features = {self.depth: leaky(self.merge(encoded[-1], hidden))}
        for level in range(self.depth - 1, 0, -1):
            skip = encoded[level - 1]
            up = self.up[level - 1](features[level + 1], like=skip)
            features[level] = leaky(up + skip) if level > 1 else up
        moved = self.shift(now, self.kernels(features[self.cell_level]))
        raw = self.correct(features[1], now, moved, expected)
        # To run free is to see no pixel of the next frame.
        unseen = {"frame": state["frame"], "seen": torch.zeros_like(seen)}
        new = {"previous": now, "expected": self.activate(raw), "hidden": hidden, "cell": cell}
        return raw, new | unseen

    def correct(self, features: Tensor, now: Tensor, moved: Tensor, expected: Tensor) -> Tensor:
        gates = self.mix(leaky(self.look(moved).add_(features)), like=now).contiguous().tanh()
        shares = [1] * (gates.shape[1] - self.channels)
        correction, fade, *rest = gates.split([self.channels, *shares], 1)
        if self.is_bce:
            raw: Tensor = (1e-3 + 0.998 * moved).logit() * (1 - fade) + 6 * correction
        else:
            raw = now * (1 - fade) + correction
            raw = raw + rest[0] * (moved - now) + rest[1] * (expected - now)
        return raw
