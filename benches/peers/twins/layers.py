"""The layers that the models share. Grids are `(batch, channels, height, width)`."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .file import ModelFile

#: The bound of scaled frames under MSE.
LIMIT = 1000.0


def leaky(x: Tensor) -> Tensor:
    return F.leaky_relu(x, 0.2, inplace=True)


def ramps(height: int, width: int) -> Tensor:
    """`(1, 2, H, W)`: x, then y, from 0 to 1."""
    axes = torch.linspace(0, 1, width), torch.linspace(0, 1, height)
    return torch.stack(torch.meshgrid(*axes, indexing="xy"))[None]


def pad_edges(x: Tensor, before: int, below: int, right: int) -> Tensor:
    if torch.compiler.is_exporting() or not torch.compiler.is_compiling():
        return F.pad(x, (before, right, before, below), "replicate")
    # PyTorch 2.16 cannot compile that operator's gradient in channels last. This form also fuses.
    for axis, after in (2, below), (3, right):
        first, last = x.narrow(axis, 0, 1), x.narrow(axis, -1, 1)
        x = torch.cat([*[first] * before, x, *[last] * after], axis)
    return x


class Kernel(nn.Module):
    """The parameters and the geometry of a convolution or of its transpose."""

    def __init__(self, file: ModelFile, name: str, stride: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.name, self.stride, self.dilation = name, stride, dilation
        weight = file.tensors[f"{name}.weight"].permute(3, 2, 0, 1)
        self.weight = nn.Parameter(weight.clone(memory_format=file.layout))
        self.bias = nn.Parameter(file.tensors[f"{name}.bias"].clone())
        self.span = (weight.shape[-1] - 1) * dilation + 1
        self.margin = max(self.span - stride, 0) // 2
        #: oneDNN is slow with one channel on a side. A wide kernel then runs two to three times
        #: as fast with its rows as channels.
        self.by_rows = weight.shape[1] == 1 and weight.shape[2] >= 7 and stride == dilation == 1
        self.layout = file.layout

    def rows(self) -> Tensor:
        return self.weight.transpose(1, 2).contiguous(memory_format=self.layout)

    def gradients(self) -> dict[str, Tensor]:
        """By the names, and in the layouts, of the file's tensors."""
        assert self.weight.grad is not None and self.bias.grad is not None
        weight = self.weight.grad.permute(2, 3, 1, 0)
        return {f"{self.name}.weight": weight, f"{self.name}.bias": self.bias.grad}


class Conv(Kernel):
    """Pads so that a side shrinks by the stride, rounded up, and adds any location bias."""

    def __init__(
        self, file: ModelFile, name: str, stride: int = 1, dilation: int = 1, edge: bool = True
    ) -> None:
        super().__init__(file, name, stride, dilation)
        self.edge, self.per_channel = edge, file.location == "map"
        self.location = self.ramps = None
        if (maps := file.tensors.get(f"{name}.location")) is not None:
            maps = file.grid(f"{name}.location") if self.per_channel else maps[None].clone()
            self.location = nn.Parameter(maps)
            self.ramps = ramps(*maps.shape[2:]) if file.location == "ldcai" else None

    def forward(self, *inputs: Tensor) -> Tensor:
        x = torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0]
        zeros = self.margin
        if self.edge and self.span > 1:
            rest = self.span - self.stride - self.margin
            below, right = (rest + -side % self.stride for side in x.shape[2:])
            x, zeros = pad_edges(x, self.margin, below, right), 0
        if self.by_rows:
            x = F.pad(x[:, 0], (0, 0, zeros, zeros)).unfold(1, self.span, 1).permute(0, 3, 1, 2)
            x = x.contiguous(memory_format=self.layout)
            x = F.conv2d(x, self.rows(), self.bias, padding=(0, zeros))
        else:
            x = F.conv2d(x, self.weight, self.bias, self.stride, zeros, self.dilation)
        if self.location is None:
            return x
        maps = self.location if self.ramps is None else self.location + self.ramps
        return x.add_(maps if self.per_channel else maps.sum(1, keepdim=True))

    def gradients(self) -> dict[str, Tensor]:
        gradients = super().gradients()
        if self.location is not None and self.location.grad is not None:
            maps = self.location.grad[0]
            gradients[f"{self.name}.location"] = maps.permute(1, 2, 0) if self.per_channel else maps
        return gradients


class ConvTransposed(Kernel):
    def forward(self, x: Tensor, like: Tensor) -> Tensor:
        """Onto the grid of `like`."""
        if self.by_rows:
            x = F.conv_transpose2d(x, self.rows(), padding=(0, self.margin))
            shifts = torch.eye(self.span)[:, None, :, None]
            return F.conv_transpose2d(x, shifts, self.bias, padding=(self.margin, 0))
        x = F.conv_transpose2d(
            x, self.weight, self.bias, self.stride, self.margin, dilation=self.dilation
        )
        height, width = like.shape[2:]
        return x if x.shape[2:] == (height, width) else x[..., :height, :width]


class ConvLstm(nn.Module):
    """With `coupled` gates, the input gate is one minus the forget gate."""

    def __init__(self, file: ModelFile, name: str, coupled: bool) -> None:
        super().__init__()
        self.gates, self.coupled = Conv(file, name), coupled
        self.channels = len(self.gates.bias) // (3 if coupled else 4)

    def forward(self, x: Tensor, hidden: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        forget, output, candidate, *rest = self.gates(x, hidden).split(self.channels, 1)
        # PyTorch's sigmoid and tanh are several times faster on dense tensors than on slices.
        forget, candidate = (forget + 1).sigmoid_(), candidate.clone().tanh_()
        if self.coupled:
            cell = candidate + forget * (cell - candidate)
        else:
            cell = forget * cell + rest[0].clone().sigmoid_() * candidate
        return output.clone().sigmoid_() * cell.tanh(), cell
