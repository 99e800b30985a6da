"""The peak resident memory of the whole `locdep train` command."""

import subprocess
import sys
import tempfile
from pathlib import Path

from bench import Bench, table

BATCHES = [4, 16, 64]
#: The eighth step is the first that streams frames before its clips.
STEPS = 8

# Linux starts a child's peak at its parent's size, so a small process stands in between. It also
# drops the allocator's settings, which are for the peers.
REPORT_PEAK = """
import resource, subprocess, sys
result = subprocess.run(sys.argv[1:], capture_output=True, text=True, env={})
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(result.stderr if result.returncode else 0)
"""


def peak_bytes(bench: Bench, model: str, batch: int) -> int:
    out = Path(tempfile.mkdtemp(dir=bench.folder)) / "run"
    options = f"train balls --model {model} --batch {batch} --threads 2 --steps {STEPS} --out"
    command = [sys.executable, "-c", REPORT_PEAK, bench.locdep, *options.split(), str(out)]
    return 1024 * int(subprocess.check_output(command))


def measure(bench: Bench) -> str:
    bench.use_cores(2)
    rows = [
        [f"`{model}`", *(f"{peak_bytes(bench, model, batch) / 1e6:.0f}" for batch in BATCHES)]
        for model in bench.models
    ]
    return table(["Peak memory on `balls`, MB", *(f"Batch {batch}" for batch in BATCHES)], rows)
