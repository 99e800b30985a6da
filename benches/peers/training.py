"""Training on two threads beside PyTorch, and on two threads against one."""

import itertools
import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import torch
from safetensors.torch import load_file

import agreement
import twins
from bench import OURS, Bench, default_case, note, ratio, table
from cases import Case, Files


class Work(NamedTuple):
    model: str
    scene: str
    side: int
    batch: int
    #: Turns before the clock starts. Our optimiser works hardest in its first 256 steps, which
    #: shows only where steps are short.
    warm_up: int


WORK = [
    Work("vln", "digits", 64, 16, 1),
    Work("pgp", "balls", 84, 16, 1),
    Work("warp", "balls", 84, 4, 3),
    Work("warp", "balls", 84, 16, 8),
]


class Mode(NamedTuple):
    layout: torch.memory_format
    compiled: bool

    def load(self, path: Path) -> twins.Twin:
        twin = twins.load(path, self.layout)
        if self.compiled:
            twin.compile_regions()
        return twin


MODES = {
    "eager, channels first": Mode(torch.contiguous_format, compiled=False),
    "eager, channels last": Mode(torch.channels_last, compiled=False),
    "compiled": Mode(torch.channels_last, compiled=True),
}
#: After a trial, modes this near to the fastest stay in the race.
CONTENDER = 0.85


class Ours:
    """A running `peer train`."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        #: Of each turn on one thread.
        self.serial_shares: list[float] = []

    def turn(self, threads: int, seconds: float) -> float:
        """Clips a second."""
        assert self.process.stdin and self.process.stdout
        request = json.dumps({"threads": threads, "seconds": seconds})
        print(request, file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            raise subprocess.CalledProcessError(self.process.wait(), self.process.args)
        result = json.loads(line)
        if threads == 1:
            self.serial_shares.append(result["serial_share"])
        return float(result["clips_per_second"])


@contextmanager
def start_ours(bench: Bench, case: Case, work: Work) -> Iterator[Ours]:
    command = [bench.peer_program, "train", case.json(), work.scene, str(work.batch)]
    pipe = subprocess.PIPE
    with subprocess.Popen([*command, bench.folder], stdin=pipe, stdout=pipe, text=True) as process:
        ours = Ours(process)
        ours.turn(2, work.warm_up * bench.seconds)
        yield ours


class PyTorch:
    """Trains from the weights that `peer train` started with, on clips of the same scene."""

    def __init__(self, mode: Mode, folder: Path, batch: int) -> None:
        self.twin, self.batch = mode.load(folder / "untrained.safetensors"), batch
        data = load_file(folder / "clips.safetensors")
        self.batches = itertools.cycle(data["clips"].clone().split(batch))
        self.scoring = twins.Scoring(*data["scoring"].tolist())
        self.optimiser = torch.optim.Adam(self.twin.parameters(), 1e-4, fused=True)
        self.turn(0)

    def turn(self, seconds: float) -> float:
        """Clips a second."""
        start, clips = time.perf_counter(), 0
        while not clips or time.perf_counter() - start < seconds:
            self.optimiser.zero_grad()
            loss = self.twin(next(self.batches), self.scoring)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self.twin.parameters(), 1e3, foreach=True)
            self.optimiser.step()
            clips += self.batch
        rate = clips / (time.perf_counter() - start)
        assert loss.isfinite(), "PyTorch's training diverged"
        return rate


def contenders(bench: Bench, files: Files, batch: int) -> dict[str, PyTorch]:
    peers, rates = {}, {}
    for name, mode in MODES.items():
        if mode.compiled and bench.eager:
            continue
        # At the same batch, the check runs the very code that is compiled for the race.
        agreement.check_gradients(mode.load(files.model), files, batch if mode.compiled else 1)
        peers[name] = PyTorch(mode, bench.folder, batch)
        rates[name] = peers[name].turn(bench.seconds / 2)
        note(f"  PyTorch, {name}: {rates[name]:.1f} clips a second")
    return {name: peers[name] for name in peers if rates[name] >= CONTENDER * max(rates.values())}


def race(bench: Bench, work: Work) -> list[str]:
    case, alone = default_case(work.model, work.side, work.side), "one thread"
    files = bench.write(case)
    with start_ours(bench, case, work) as ours:
        peers = contenders(bench, files, work.batch)
        sides = {
            **{name: partial(peer.turn, bench.seconds) for name, peer in peers.items()},
            alone: partial(ours.turn, 1, bench.seconds),
            OURS: partial(ours.turn, 2, bench.seconds),
        }
        rates = bench.in_turn(sides)
    best = max(peers, key=lambda name: median(rates[name]))
    return [
        f"`{work.model}` on `{work.scene}`, batch {work.batch}",
        f"{median(rates[OURS]):.1f}",
        f"{median(rates[best]):.1f} ({best})",
        ratio(rates[OURS], rates[best]),
        ratio(rates[OURS], rates[alone]),
        f"{median(ours.serial_shares):.1%}",
    ]


def measure(bench: Bench) -> str:
    bench.use_cores(2)
    header = ["Training, two threads", "locdep, clips/s", "PyTorch, clips/s", "Against PyTorch"]
    header += ["Against one thread", "Serial share"]
    if bench.eager:
        header[2] += ", `torch.compile` not tried"
    return table(header, [race(bench, work) for work in WORK if work.model in bench.models])
