// Steps a blob through the C interface, built as WebAssembly. Run it in ../generated.
import { readFileSync, writeFileSync } from "node:fs";

const PAGE = 65536;
const { instance } = await WebAssembly.instantiate(readFileSync("locdep.wasm"));
const locdep = instance.exports;

const header = readFileSync("c/include/locdep_model.h", "utf8");
const size = (name) => Number(header.match(`#define LOCDEP_${name} (\\d+)`)[1]);
const [frameFloats, arenaFloats] = [size("FRAME_FLOATS"), size("ARENA_FLOATS")];
const frameBytes = 4 * frameFloats;

// The library has no allocator, so each buffer takes fresh pages.
const allocate = (length) => PAGE * locdep.memory.grow(Math.ceil(length / PAGE));
const bytes = (address, length) => new Uint8Array(locdep.memory.buffer, address, length);

function check(error) {
  if (error !== 0) throw new Error(`error ${error} of locdep.h`);
}

const blob = readFileSync("thermal.blob");
const lengths = [PAGE, blob.length, 4 * arenaFloats, frameBytes, 4];
const [handle, model, arena, frame, forecast] = lengths.map(allocate);
bytes(model, blob.length).set(blob);
check(locdep.locdep_init(handle, model, blob.length, arena, arenaFloats));

const frames = readFileSync("frames.f32");
const forecasts = new Uint8Array(frames.length);
for (let start = 0; start < frames.length; start += frameBytes) {
  bytes(frame, frameBytes).set(frames.subarray(start, start + frameBytes));
  check(locdep.locdep_step(handle, frame, frameFloats));
  check(locdep.locdep_forecast(handle, forecast));
  const address = new DataView(locdep.memory.buffer).getUint32(forecast, true);
  forecasts.set(bytes(address, frameBytes), start);
}
writeFileSync("forecasts.f32", forecasts);
console.log(`frames: ${frames.length / frameBytes}`);
