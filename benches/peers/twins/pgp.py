"""The convolutional Predictive Gating Pyramid."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from .file import ModelFile
from .layers import LIMIT, Conv, ConvTransposed
from .twin import Output, Scoring, State, Twin


class GatedAutoencoder(nn.Module):
    def __init__(self, file: ModelFile, suffix: str, dilation: int) -> None:
        super().__init__()
        self.u = Conv(file, f"u{suffix}", dilation=dilation, edge=False)
        self.v = Conv(file, f"v{suffix}", dilation=dilation, edge=False)
        self.w = Conv(file, f"w{suffix}")
        self.w_out = Conv(file, f"w_out{suffix}")
        self.v_out = ConvTransposed(file, f"v_out{suffix}", dilation=dilation)

    def map(self, factors: Tensor, *newer: Tensor) -> Tensor:
        return torch.relu_(self.w(factors * self.v(*newer)))

    def decode(self, factors: Tensor, gates: Tensor) -> Tensor:
        raw: Tensor = self.v_out(factors * gates, like=gates)
        return raw


class Pgp(Twin):
    regions = ("observe", *Twin.regions)

    def __init__(self, file: ModelFile) -> None:
        super().__init__(file)
        self.first = GatedAutoencoder(file, "", 1)
        self.second = GatedAutoencoder(file, "2", 4) if file.sizes["layers"] == 2 else None

    def reset(self, batch: int) -> State:
        state = {"previous": self.zeros(batch, self.channels), "count": torch.zeros(1)}
        if self.second is not None:
            state["last_mapping"] = self.zeros(batch, len(self.first.w.bias))
        return state

    def start(self, batch: int) -> State:
        return self.reset(batch)

    def observe(self, frame: Tensor, seen: Tensor, state: State) -> State:
        count = state["count"]
        older = self.first.u(*self.with_coordinates(state["previous"]))
        mapping = self.first.map(older, *self.with_coordinates(frame))
        # Before there are two frames the mapping is zero, which leaves the gates' bias.
        mapping = mapping * count.clamp(max=1)
        gates = self.first.w_out(mapping)
        raw = self.first.decode(older, gates)
        new = {"previous": frame, "count": count + 1, "raw": raw, "frame": self.activate(raw)}
        if self.second is None:
            return {**new, "gates": gates}
        change = self.second.map(self.second.u(state["last_mapping"]), mapping)
        gates = self.second.w_out(change * (count - 1).clamp(0, 1))
        return {**new, "gates": gates, "mapping": mapping, "last_mapping": mapping}

    def advance(self, state: State) -> tuple[Tensor, State]:
        gates = state["gates"]
        if self.second is not None:
            change = self.second.decode(self.second.u(state["mapping"]), gates)
            state = {**state, "mapping": (state["mapping"] + change).clamp(0, LIMIT)}
            gates = self.first.w_out(state["mapping"])
        raw = self.first.decode(self.first.u(*self.with_coordinates(state["frame"])), gates)
        return raw, {**state, "frame": self.activate(raw)}

    def unroll(self, frames: list[Tensor], scoring: Scoring) -> Iterator[Output]:
        """Observing needs no earlier forecast, so those of weight zero are not computed."""
        state = self.start(len(frames[0]))
        for time, frame in enumerate(frames[:-1]):
            weight = scoring.shown if time + 1 < self.context else scoring.unshown
            if time == 0 and not weight:
                state = {**state, "previous": self.read(frame)[0], "count": torch.ones(1)}
            elif time < self.context:
                state = self.observe(*self.read(frame), state)
                if time > 0 and scoring.reconstructions:
                    yield Output(time, state["raw"], scoring.reconstructions)
            if weight:
                raw, state = self.advance(state)
                yield Output(time + 1, raw, weight)
