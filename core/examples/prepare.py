"""Writes the examples' models and frames into `generated`. The arguments run locdep."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
GENERATED = HERE / "generated"
ROOMS_MODEL = HERE / "../../host/models/rooms.safetensors"
# Layouts that the shipped model never saw.
HOME, NEW_SITE = 1000, 1001
# The emulator takes some seconds for each.
ROOM_CLIPS = int(os.environ.get("ROOM_CLIPS", "20"))

Frames = NDArray[np.float32]


def locdep(words: str, *paths: Path) -> None:
    command, *options = words.split()
    arguments = [*sys.argv[1:], command, *map(str, paths), *options]
    subprocess.run(arguments, cwd=GENERATED, check=True, stdout=sys.stderr)


def room(layout: int, options: str) -> Frames:
    locdep(f"generate rooms --rooms 1 --layout {layout} {options} --out scene.npy")
    return np.asarray(np.load(GENERATED / "scene.npy"), np.float32)


def thermal(layout: int, frames: int, seed: int) -> Frames:
    """The middle of a room as a 32x24 sensor with one dead pixel sees it, in degrees Celsius."""
    degrees = 18 + 16 * room(layout, f"--frames {frames} --seed {seed}")[:, 12:36, 8:40]
    degrees += np.random.default_rng(seed).normal(0, 0.1, degrees.shape)
    degrees[:, 5, 7] = np.nan
    return degrees.astype(np.float32)


def save(name: str, frames: Frames) -> None:
    """For the command and for the boards."""
    np.save(GENERATED / f"{name}.npy", frames)
    frames.astype("<f4").tofile(GENERATED / f"{name}.f32")


def prepare_thermal() -> None:
    save("recording", thermal(HOME, 600, seed=1))
    locdep("train recording.npy --steps 60 --batch 4 --threads 1 --out thermal")
    for target, name in [("rust", "thermal.rs"), ("c", "c"), ("blob", "thermal.blob")]:
        locdep(f"export thermal/model.safetensors --to {target} --out {name}")
    locdep("export thermal/model.safetensors --to blob --out update.blob")

    frames = thermal(HOME, 100, seed=2)
    frames[40] = np.nan
    frames[60:70, 8:16, 10:20] = np.nan
    save("frames", frames)
    save("new-site", thermal(NEW_SITE, 2000, seed=3))
    intruder = thermal(NEW_SITE, 30, seed=4)
    intruder[-1, 8:16, 12:20] += 30
    save("intruder", intruder)


def prepare_rooms() -> None:
    locdep("export --to rust --out rooms.rs", ROOMS_MODEL)
    (GENERATED / "room-layout").write_text(str(NEW_SITE))
    save("room-learn", room(NEW_SITE, f"--clips {ROOM_CLIPS} --split train"))
    save("room-test", room(NEW_SITE, "--clips 10 --split test"))


if __name__ == "__main__":
    GENERATED.mkdir()
    prepare_thermal()
    prepare_rooms()
