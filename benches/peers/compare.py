"""Times locdep beside PyTorch, ONNX Runtime and tract, and prints tables in Markdown."""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import torch

import interfaces
import machine
import memory
import streaming
import training
import wide
from bench import Bench

MODELS = ["vln", "pgp", "warp"]
PARTS = {
    "training": training.measure,
    "streaming": streaming.measure,
    "memory": memory.measure,
    "wide": wide.measure,
    "interfaces": interfaces.measure,
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("run.py", description=__doc__)
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    add("--models", nargs="+", choices=MODELS, default=MODELS, help="default: all")
    add("--rounds", type=int, default=5, help="turns that each side gets (default: 5)")
    add("--seconds", type=float, default=1.0, help="the length of a training turn (default: 1)")
    add("--cores", type=int, nargs=2, metavar="N", help="default: the first two")
    add("--eager", action="store_true", help="leave out torch.compile, for a quick look")
    add("--profile", default="release", help="Cargo's profile for locdep (default: release)")
    options = parser.parse_args()
    allowed = sorted(os.sched_getaffinity(0))
    options.cores = options.cores or allowed[:2]
    if len(set(options.cores) & set(allowed)) != 2:
        parser.error(f"--cores needs two different cores out of {allowed}")
    if options.rounds < 1 or not options.seconds >= 0:
        parser.error("--rounds must be 1 or more, and --seconds 0 or more")
    return options


def main() -> None:
    options = arguments()
    # Before PyTorch starts its threads, which inherit the setting.
    torch.set_flush_denormal(True)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(
            models=options.models,
            rounds=options.rounds,
            seconds=options.seconds,
            cores=options.cores,
            profile=options.profile,
            folder=Path(folder),
            eager=options.eager,
        )
        print(machine.describe(bench), flush=True)
        for name, measure in PARTS.items():
            if name in options.parts:
                start = time.monotonic()
                print(f"\n{measure(bench)}", flush=True)
                print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
