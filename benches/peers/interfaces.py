"""What users wait for besides training: an export's step in either arena, and whole commands."""

import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from bench import Bench, table
from cases import WORKSPACE, Case
from streaming import CASES

#: In order: later ones read what earlier ones wrote.
COMMANDS = [
    "inspect balls.safetensors",
    "generate balls --clips 1000 --out clips.npy",
    "predict balls.safetensors clips.npy --out forecasts.npy",
    "eval balls.safetensors balls",
    "train balls --steps 1 --out balls",
    "inspect log.csv",
    "train log.csv --steps 1 --out log",
    "watch log/model.safetensors log.csv",
    "adapt rooms.safetensors rooms --layout 999 --out room.safetensors",
    "export rooms.safetensors --to c --out library",
]
LOG_SHAPE = 10_000, 32 * 24


def arenas(bench: Bench, case: Case) -> list[str]:
    def step(work: str) -> float:
        return float(bench.peer("time", case.json(), work, bench.seconds / 10)["seconds"])

    times = bench.in_turn({work: partial(step, work) for work in ("least-stream", "stream")})
    name = f"`{case.model}` {case.width}×{case.height}"
    return [name, *(f"{1e6 * median(own):.1f}" for own in times.values())]


def commands(bench: Bench) -> list[list[str]]:
    folder, rows = Path(tempfile.mkdtemp(dir=bench.folder)), []
    for model in (WORKSPACE / "host" / "models").glob("*.safetensors"):
        (folder / model.name).symlink_to(model)
    log = np.random.default_rng(0).normal(21, 0.2, LOG_SHAPE)
    np.savetxt(folder / "log.csv", log, fmt="%.2f", delimiter=",")
    for command in COMMANDS:
        start = time.perf_counter()
        words = [bench.locdep, *command.split()]
        subprocess.run(words, cwd=folder, env={}, capture_output=True, check=True)
        rows.append([f"`{command}`", f"{time.perf_counter() - start:.2f}"])
    return rows


def measure(bench: Bench) -> str:
    bench.use_cores(1)
    steps = [arenas(bench, case) for case in CASES if case.model in bench.models]
    bench.use_cores(2)
    header = ["An export's step, µs", "Smallest arena", "Fast arena"]
    return f"{table(header, steps)}\n\n{table(['Command, once', 'Seconds'], commands(bench))}"
