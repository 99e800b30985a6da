"""The hardware and the versions that a comparison ran on."""

import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

import torch

from bench import Bench


def describe(bench: Bench) -> str:
    names = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = names[0] if names else platform.machine()
    rust = subprocess.check_output(["rustc", "--version"], text=True).split()[1]
    return (
        f"{processor} with {torch.backends.cpu.get_cpu_capability()}. Measured FMA peak: "
        f"{bench.peak[1] / 1e9:.0f} GFLOP/s on one core, {bench.peak[2] / 1e9:.0f} on two.\n"
        f"Rust {rust} ({bench.profile} profile), PyTorch {version('torch')}, "
        f"ONNX Runtime {version('onnxruntime')}, tract {version('tract')}. "
        f"Medians of {bench.rounds} rounds, with the range of the rounds' ratios in brackets."
    )
