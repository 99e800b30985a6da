"""Streaming on one thread beside ONNX Runtime and tract."""

import hashlib
import logging
from functools import partial
from pathlib import Path
from statistics import median

import torch

import twins
from bench import OURS, Bench, default_case, note, ratio, table
from cases import WORKSPACE, Case, Files
from runtimes import PASS, RUNTIMES, Runtime, idle

CASES = [
    default_case("vln", 64, 64),
    default_case("pgp", 84, 84),
    *(default_case("warp", *size) for size in [(8, 8), (32, 24), (64, 64), (160, 120)]),
]


def export_with_pytorch(files: Files) -> Path:
    """The twin's step as ONNX. It takes seconds, so it is kept until its sources change."""
    sources = [files.model, *sorted(Path(twins.__file__).parent.glob("*.py"))]
    key = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    path = WORKSPACE / "target" / "peers" / f"torch-{torch.__version__}-{key}.onnx"
    if not path.exists():
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        twin = twins.load(files.model, torch.contiguous_format)
        example = torch.tensor(files.frames[:1]), *twin.reset(1).values()
        program = torch.onnx.export(twins.Step(twin).eval(), example, verbose=False)
        assert program is not None
        path.parent.mkdir(parents=True, exist_ok=True)
        program.save(path)
    return path


def net_seconds(runtime: Runtime, overhead: Runtime, seconds: float) -> float:
    """A step's time without the cost of calling from Python, which a C caller would not pay."""
    return runtime.step_seconds(seconds) - overhead.step_seconds(seconds / 20)


def race(bench: Bench, case: Case) -> list[str]:
    files, seconds, sides = bench.write(case), bench.seconds / 10, {}
    for author, path in {OURS: files.onnx, "PyTorch": export_with_pytorch(files)}.items():
        for kind in RUNTIMES:
            files.check_forecasts("streamed", kind(path, files.frames[:PASS]).forecasts(), PASS)
            runtime, overhead = kind(path, files.frames[:PASS]), idle(kind, path, bench.folder)
            sides[kind.name, author] = partial(net_seconds, runtime, overhead, seconds)
    time_ours = partial(bench.peer, "time", case.json(), "stream")
    sides[OURS, OURS] = partial(lambda: time_ours(seconds)["seconds"])
    times = bench.in_turn(sides)
    ours = times.pop((OURS, OURS))
    medians = {side: median(each) for side, each in times.items()}
    for (name, author), step in medians.items():
        note(f"  {name}, {author}'s file: {1e6 * step:.1f} µs")
    best = [
        min((side for side in medians if side[0] == kind.name), key=medians.__getitem__)
        for kind in RUNTIMES
    ]
    return [
        f"`{case.model}` {case.width}×{case.height}",
        f"{1e6 * median(ours):.1f}",
        *(f"{1e6 * medians[side]:.1f} ({side[1]}'s file)" for side in best),
        ratio(times[min(best, key=medians.__getitem__)], ours),
        f"{2 * time_ours(0)['macs'] / median(ours) / bench.peak[1]:.0%}",
    ]


def measure(bench: Bench) -> str:
    bench.use_cores(1)
    header = ["Streaming, one thread", "locdep, µs", *(f"{kind.name}, µs" for kind in RUNTIMES)]
    header += ["Against the faster", "Of the FMA peak"]
    return table(header, [race(bench, case) for case in CASES if case.model in bench.models])
