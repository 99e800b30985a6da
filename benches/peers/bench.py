"""What the parts of a comparison share: settings, cores, turns and tables."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any, TypeVar

import torch

from cases import Case, Files, build

Side = TypeVar("Side")
OURS = "locdep"


@dataclass
class Bench:
    models: list[str]
    rounds: int
    #: The length of a training turn. Other turns are fixed shares of it.
    seconds: float
    cores: list[int]
    profile: str
    folder: Path
    #: Whether to leave out `torch.compile`.
    eager: bool
    #: FLOP/s, by the number of threads.
    peak: dict[int, float] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        self.peer_program, self.locdep = (build(name, self.profile) for name in ("peer", "locdep"))
        for threads in 1, 2:
            self.use_cores(threads)
            turns = range(self.rounds)
            self.peak[threads] = max(self.peer("peak", threads, self.seconds / 10) for _ in turns)

    def use_cores(self, count: int) -> None:
        """For this process, and for those that it starts from now on."""
        os.sched_setaffinity(0, self.cores[:count])
        torch.set_num_threads(count)

    def peer(self, *arguments: object) -> Any:
        """The result of a command of benches/src/bin/peer."""
        return json.loads(subprocess.check_output([self.peer_program, *map(str, arguments)]))

    def write(self, case: Case) -> Files:
        note(str(case))
        return case.write(Path(tempfile.mkdtemp(dir=self.folder)), self.profile)

    def in_turn(self, sides: Mapping[Side, Callable[[], float]]) -> dict[Side, list[float]]:
        """Each side's result in each round."""
        rounds = [{name: turn() for name, turn in sides.items()} for _ in range(self.rounds)]
        return {name: [results[name] for results in rounds] for name in sides}


def default_case(model: str, width: int, height: int, channels: int = 1, /, **sizes: int) -> Case:
    """With the location mode that `locdep train` chooses."""
    return Case(model, "map" if model == "warp" else "ldc", width, height, channels, sizes=sizes)


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def ratio(above: Sequence[float], below: Sequence[float]) -> str:
    """Of the medians, and then the range of the rounds' own ratios."""
    each = [a / b for a, b in zip(above, below, strict=True)]
    return f"{median(above) / median(below):.2f}× ({min(each):.2f} to {max(each):.2f})"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
