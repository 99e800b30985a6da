"""Runs the firmware examples, and holds them to what docs/firmware.md promises.

Arguments name the checks to run; the default is all. LOCDEP is the full path of the command.
"""

import json
import math
import os
import subprocess
import sys
import traceback
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
EXAMPLES = ROOT / "core/examples"
GENERATED = EXAMPLES / "generated"
M4F_BUILDS = EXAMPLES / "target/thumbv7em-none-eabihf/release"
THERMAL = "thermal/model.safetensors"
KB = 1024

AGREEMENT = 1e-4
RAM, ADAPT_RAM, STACK, CODE = 32 * KB, 192 * KB, 4 * KB, 64 * KB
INSTRUCTIONS_A_MAC = 2.3
# Firmware that adapts does not fit CODE, as docs/firmware.md says. This keeps it from growing.
ADAPT_CODE = 108 * KB
# The flag of a ConstStaticCell, padded to the arena's alignment.
CELL_BYTES = 16

Floats = NDArray[np.float32]
misses: list[str] = []


def expect(what: str, value: float, holds: bool, limit: str) -> None:
    line = f"{what}: {value:.7g} ({limit})"
    print("  ok    " if holds else "  MISSED", line, flush=True)
    if not holds:
        misses.append(line)


def at_most(what: str, value: float, limit: float) -> None:
    expect(what, value, value <= limit, f"at most {limit:.7g}")


def equal(what: str, value: float, wanted: float) -> None:
    expect(what, value, value == wanted, f"exactly {wanted}")


def output(*command: str | Path) -> str:
    """Runs a program in `generated`, and shows its stderr only if it fails."""
    folder = GENERATED if GENERATED.exists() else EXAMPLES
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=3600
    )
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def locdep(words: str) -> str:
    return output(os.environ["LOCDEP"], *words.split())


def figures(printed: str) -> dict[str, str]:
    print("".join(f"         {line}\n" for line in printed.splitlines()), end="")
    return dict(line.split(": ", 1) for line in printed.splitlines() if ": " in line)


def run(example: str) -> dict[str, str]:
    (GENERATED / "forecasts.f32").unlink(missing_ok=True)
    return figures(output(EXAMPLES / "run", example))


@cache
def inspect(model: str = THERMAL) -> Any:
    return json.loads(locdep(f"inspect {model} --json"))


def load(name: str) -> Floats:
    return np.asarray(np.load(GENERATED / f"{name}.npy"), np.float32)


def predict(model: str, data: str, options: str) -> Floats:
    locdep(f"predict {model} {data}.npy {options} --out predicted.npy")
    return load("predicted")


def agrees(model: str = THERMAL, data: str = "frames") -> None:
    """Compares the forecasts that an example wrote with the host's."""
    frames = load(data)
    host = predict(model, data, f"--context {len(frames)} --horizon 1 --all")
    found = np.fromfile(GENERATED / "forecasts.f32", "<f4").reshape(frames.shape)
    error = np.abs(found - host.reshape(frames.shape)).max()
    share = error / (np.nanmax(frames) - np.nanmin(frames))
    at_most(f"error over {len(frames)} frames, as a share of their range", share, AGREEMENT)


def linked(firmware: str, arena: str, code: int) -> None:
    """Checks the sizes in a Cortex-M4F image against `inspect`'s."""
    image = M4F_BUILDS / firmware
    rows = [line.split() for line in output("arm-none-eabi-nm", "-CS", image).splitlines()]
    sizes = {row[3]: int(row[1], 16) for row in rows if len(row) == 4}
    floats = sizes[f"{firmware}::model::FLOATS"]
    equal("linked arena", sizes[f"{firmware}::ARENA"] - CELL_BYTES, inspect()[arena])
    equal("linked weights", floats, inspect()["flash_bytes"])
    read_only, initialised = map(int, output("arm-none-eabi-size", image).split()[6:8])
    equal("RAM that is copied from flash", initialised, 0)
    at_most("all flash but the weights", read_only - floats, code)


def stream(example: str) -> dict[str, str]:
    found = run(example)
    agrees()
    if "step_instructions" in found:
        each = int(found["step_instructions"]) / inspect()["macs_per_frame"]
        print(f"         instructions a multiply-add: {each:.2f}")
        at_most("stack", int(found["stack_bytes"]), STACK)
    return found


@cache
def m4f() -> int:
    instructions = int(stream("m4f")["step_instructions"])
    linked("stream", "ram_bytes", CODE)
    at_most("RAM to run", inspect()["ram_bytes"], RAM)
    each = instructions / inspect()["macs_per_frame"]
    at_most("instructions a multiply-add", each, INSTRUCTIONS_A_MAC)
    return instructions


def peer_header(graph: onnx.GraphProto) -> str:
    shapes = [[side.dim_value for side in at.type.tensor_type.shape.dim] for at in graph.input]
    frame, *states = map(math.prod, shapes)
    old, new = ([f"{age}{index}" for index in range(len(states))] for age in ("old", "new"))
    arrays = [f"{name}[{size}]" for name, size in zip(old + new, states * 2, strict=True)]
    arguments = [f"(void *){name}" for name in ["frame", *old, "forecast", *new]]
    copies = [f"memcpy({to}, {source}, sizeof {to});" for to, source in zip(old, new, strict=True)]
    return f"""#include "generated.c"
#define FRAME_FLOATS {frame}
float {", ".join(arrays)};
__attribute__((noipa)) void step(float *frame, float *forecast) {{
    generated({", ".join(arguments)});
}}
static void carry(void) {{ {" ".join(copies)} }}
"""


def peer() -> None:
    ours = m4f()
    locdep(f"export {THERMAL} --to onnx --out thermal.onnx")
    # No heap and no file of weights, and sums in f32 as ours are.
    options = """--model-name generated --large-temp-threshold 0 --large-weight-threshold 0
        --fp32-accumulation-strategy simple"""
    output("emx-onnx-cgen", "compile", "thermal.onnx", "generated.c", *options.split())
    (GENERATED / "step.h").write_text(peer_header(onnx.load(GENERATED / "thermal.onnx").graph))
    flags = """-Ofast -mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -I.
        --specs=rdimon.specs -nostartfiles -Wl,--gc-sections -T ../c/m4f/link.ld
        ../c/m4f/startup.c -lm -o peer"""
    output("arm-none-eabi-gcc", HERE / "peer.c", *flags.split())
    # -Ofast assumes that there is no NaN.
    seen = np.nan_to_num(load("frames")[:10], nan=20)
    np.save(GENERATED / "seen.npy", seen)
    seen.tofile(GENERATED / "seen.f32")
    emulator = "qemu-system-arm -M mps2-an386 -nographic -semihosting -icount shift=0 -kernel peer"
    theirs = int(figures(output(*emulator.split()))["step_instructions"])
    agrees(data="seen")
    expect("emx-onnx-cgen's fastest step over our slowest", theirs / ours, theirs > ours, "over 1")


def adapt() -> None:
    found = run("adapt")
    linked("adapt", "adapt_ram_bytes", ADAPT_CODE)
    at_most("RAM to run and adapt", inspect()["adapt_ram_bytes"], ADAPT_RAM)
    at_most("stack", int(found["stack_bytes"]), STACK)
    equal("ready after a power cycle", int(found["ready"]), 1)
    *normal, intruder = np.fromfile(GENERATED / "alarms.u8", np.uint8).tolist()
    equal("alarms at the intruder", intruder, 1)
    at_most("share of alarms before it", sum(normal) / len(normal), 0.2)


def location(model: str) -> Floats:
    """A model's location parameters, read from its blob as docs/exports.md lays that out."""
    locdep(f"export {model} --to blob --out site.blob")
    floats = np.fromfile(GENERATED / "site.blob", "<f4", offset=80)
    end, count = (inspect(model)[key] for key in ["parameters", "location_parameters"])
    return floats[end - count : end]


def rooms() -> None:
    run("rooms")
    shipped, clips = "../../../host/models/rooms.safetensors", len(load("room-learn"))
    layout = (GENERATED / "room-layout").read_text()
    (GENERATED / "room.safetensors").unlink(missing_ok=True)
    locdep(f"adapt {shipped} rooms --layout {layout} --clips {clips} --out room.safetensors")
    truth = load("room-test")[:, 3:]
    forecasts = [
        predict(shipped, "room-test", "--context 3"),
        predict("room.safetensors", "room-test", "--context 3"),
        np.fromfile(GENERATED / "room-forecasts.f32", "<f4").reshape(truth.shape),
    ]
    before, host, board = (float(np.square(forecast - truth).mean()) for forecast in forecasts)
    print(f"         MSE before: {before:.4g}; after {clips} clips: {board:.4g}, host {host:.4g}")
    expect("the board's error over that before", board / before, board < before, "under 1")
    at_most("the board's error over the host's", board / host, 1.05)

    start, learned = location(shipped), location("room.safetensors")
    found = np.fromfile(GENERATED / "room-site.f32", "<f4", count=len(learned))
    gap = np.linalg.norm(found - learned) / np.linalg.norm(learned - start)
    at_most("gap to the host's location parameters, over how far those moved", float(gap), 0.05)


def train() -> None:
    found = run("train")
    at_most("last loss over the first", float(found["loss_300"]) / float(found["loss_1"]), 0.2)


def update() -> None:
    for name, location in [("vln", "ldc"), ("pgp", "ai"), ("warp", "ldcai")]:
        model = f"{name}/model.safetensors"
        if not (GENERATED / model).exists():
            options = f"--model {name} --location {location} --steps 2 --flash 32K"
            locdep(f"train frames.npy {options} --out {name}")
        locdep(f"export {model} --to blob --out update.blob")
        run("update")
        agrees(model)


def c(example: str) -> None:
    found = stream(example)
    equal("updates", int(found["updates"]), 3)
    equal("alarms while calibrating", int(found["alarms"]), 0)


CHECKS: dict[str, Callable[[], object]] = {
    "m4f": m4f,
    "peer": peer,
    "adapt": adapt,
    "rooms": rooms,
    "train": train,
    "update": update,
    **{name: partial(stream, name) for name in ["m55", "riscv", "m0", "riscv-no-fpu", "wasm"]},
    **{name: partial(c, name) for name in ["c", "c-m4f"]},
    "neon": partial(run, "neon"),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or CHECKS:
        print(name, flush=True)
        try:
            CHECKS[name]()
        except Exception:
            traceback.print_exc()
            misses.append(f"{name} did not finish")
    sys.exit("\n".join(["Missed:", *misses]) if misses else 0)
