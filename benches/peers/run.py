"""Installs the peers in target/peers, and runs `compare.py` with them. Try --help."""

import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
ENVIRONMENT = HERE.parents[1] / "target" / "peers" / "venv"

# With glibc's defaults PyTorch would get new pages from the kernel for each large tensor.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}
# locdep asks for huge pages, so the peers get them too.
HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


def main() -> None:
    if not (ENVIRONMENT / "bin" / "pip").exists():
        venv.create(ENVIRONMENT, with_pip=True)
    python = ENVIRONMENT / "bin" / "python"
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"]
    subprocess.check_call([python, *install, HERE / "requirements.txt"], stdout=sys.stderr)
    command = [str(python), str(HERE / "compare.py"), *sys.argv[1:]]
    os.execve(python, command, os.environ | KEEP_FREED_MEMORY | HUGE_PAGES)


if __name__ == "__main__":
    main()
