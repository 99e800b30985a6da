"""What the models have in common: the sensor's units, unseen pixels, time and the loss."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .file import ModelFile
from .layers import LIMIT, Kernel, ramps

State = dict[str, Tensor]


class Scoring(NamedTuple):
    """The weight of each kind of output in the loss."""

    shown: float
    unshown: float
    reconstructions: float


class Output(NamedTuple):
    """A raw estimate of frame `time`, and its weight in the loss."""

    time: int
    raw: Tensor
    weight: float


class Twin(nn.Module):
    """A step is `observe`, unless the model runs free, and then `advance`."""

    #: The methods that are worth compiling. Compiling whole clips would repeat them at each frame.
    regions: tuple[str, ...] = ("advance", "frame_loss")

    def __init__(self, file: ModelFile) -> None:
        super().__init__()
        self.is_bce, self.context, self.layout = file.loss == "bce", file.context, file.layout
        self.height, self.width = file.height, file.width
        self.offset, self.scale = file.tensors["input.scaling"].tolist()
        mask = file.grid("input.mask")
        self.channels, self.visible = mask.shape[1], mask < 0.5
        has_background = "input.background" in file.tensors
        self.background = file.grid("input.background") if has_background else None
        coordinates = torch.cat([ramps(file.height, file.width), mask[:, :1]], 1)
        self.coordinates = [coordinates] if file.location == "ai" else []

    def reset(self, batch: int) -> State:
        """All that one observing step leaves to the next."""
        raise NotImplementedError

    def observe(self, frame: Tensor, seen: Tensor, state: State) -> State:
        """`frame` is scaled, and zero where it is not `seen`."""
        return {**state, "frame": frame}

    def advance(self, state: State) -> tuple[Tensor, State]:
        """The raw forecast, and a state from which the model can observe or run free."""
        raise NotImplementedError

    def dense(self, x: Tensor) -> Tensor:
        """One channel lies alike in both formats, but unequal strides would compile twice."""
        return x.clone(memory_format=self.layout if x.shape[1] > 1 else torch.contiguous_format)

    def zeros(self, batch: int, channels: int, halvings: int = 0) -> Tensor:
        sides = (-(-side // 2**halvings) for side in (self.height, self.width))
        return self.dense(torch.zeros(batch, channels, *sides))

    def with_coordinates(self, *frames: Tensor) -> list[Tensor]:
        return [*frames, *(x.expand(len(frames[0]), -1, -1, -1) for x in self.coordinates)]

    def activate(self, raw: Tensor) -> Tensor:
        return raw.sigmoid() if self.is_bce else raw.clamp(-LIMIT, LIMIT)

    def scaled(self, frames: Tensor) -> Tensor:
        if (self.offset, self.scale) != (0, 1):
            frames = (frames - self.offset) / self.scale
        if self.background is not None:
            frames = frames - self.background
        return frames.clamp(0, 1) if self.is_bce else frames.clamp(-LIMIT, LIMIT)

    def read(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The arguments of `observe`."""
        seen = (frames.abs() < torch.inf) & self.visible
        return self.scaled(frames).where(seen, 0.0), seen

    def write(self, raw: Tensor) -> Tensor:
        """`(B, H, W, C)` in the sensor's units."""
        frame = self.activate(raw)
        if self.background is not None:
            frame = frame + self.background
        if (self.offset, self.scale) != (0, 1):
            frame = frame * self.scale + self.offset
        return frame.permute(0, 2, 3, 1)

    def by_time(self, clips: Tensor) -> list[Tensor]:
        """The frames of `(B, T, H, W, C)`."""
        frames = clips.permute(1, 0, 4, 2, 3)
        return [self.dense(frame) for frame in frames]

    def start(self, batch: int) -> State:
        # With a gradient like every later state, the first step needs no compiled graph of its own.
        is_compiled = "advance" in vars(self)
        return {name: x.requires_grad_(is_compiled) for name, x in self.reset(batch).items()}

    def unroll(self, frames: list[Tensor], scoring: Scoring) -> Iterator[Output]:
        """Observes the context, and then runs free."""
        state = self.start(len(frames[0]))
        for time, frame in enumerate(frames[:-1], 1):
            if time <= self.context:
                state = self.observe(*self.read(frame), state)
            raw, state = self.advance(state)
            yield Output(time, raw, scoring.shown if time < self.context else scoring.unshown)

    def frame_loss(self, raw: Tensor, frame: Tensor) -> Tensor:
        known = frame.abs() < torch.inf
        target = self.scaled(frame).where(known, 0.0)
        if self.is_bce:
            return F.binary_cross_entropy_with_logits(raw, target, known.float(), reduction="sum")
        return F.mse_loss(raw * known, target, reduction="sum")

    def forward(self, clips: Tensor, scoring: Scoring) -> Tensor:
        """The mean loss of `(B, T, H, W, C)` clips, each summed over its frames and pixels."""
        frames = self.by_time(clips)
        outputs = (output for output in self.unroll(frames, scoring) if output.weight)
        losses = [weight * self.frame_loss(raw, frames[time]) for time, raw, weight in outputs]
        return torch.stack(losses).sum() / len(clips)

    def compile_regions(self) -> None:
        for name in self.regions:
            setattr(self, name, torch.compile(getattr(self, name), fullgraph=True, dynamic=False))

    def gradients(self) -> dict[str, Tensor]:
        kernels = (module for module in self.modules() if isinstance(module, Kernel))
        return {name: x for kernel in kernels for name, x in kernel.gradients().items()}


class Step(nn.Module):
    """One observing step, with the interface of locdep's ONNX file."""

    def __init__(self, twin: Twin) -> None:
        super().__init__()
        self.twin, self.names = twin, list(twin.reset(1))

    def forward(self, frame: Tensor, *old: Tensor) -> tuple[Tensor, ...]:
        state = dict(zip(self.names, old, strict=True))
        state = self.twin.observe(*self.twin.read(frame.permute(0, 3, 1, 2)), state)
        raw, state = self.twin.advance(state)
        return self.twin.write(raw), *(state[name] for name in self.names)
