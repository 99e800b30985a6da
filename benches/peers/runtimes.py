"""Streaming a one-step ONNX file through ONNX Runtime and tract, with no copies in Python."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx
import onnxruntime as ort
import tract

from cases import Floats

#: Frames in a timed pass of a stream, as in `timing.rs`.
PASS = 10


def zero_inputs(path: Path) -> list[Floats]:
    """The frame, then the state."""
    inputs = (value.type.tensor_type.shape.dim for value in onnx.load(path).graph.input)
    return [np.zeros([dim.dim_value for dim in dims], np.float32) for dims in inputs]


class Runtime:
    """Streams an even number of `frames`, again and again, from a state of zeros."""

    name: str

    def __init__(self, path: Path, frames: Floats) -> None:
        self.count = len(frames)

    def steps(self) -> Iterator[object]:
        """One pass. What it yields is valid until the next step."""
        raise NotImplementedError

    def array(self, forecast: object) -> Floats:
        raise NotImplementedError

    def forecasts(self) -> Floats:
        return np.stack([self.array(forecast) for forecast in self.steps()])

    def step_seconds(self, seconds: float) -> float:
        """The median over passes, after one that warms the caches."""
        passes: list[float] = []
        end = time.perf_counter() + seconds
        while len(passes) < 2 or time.perf_counter() < end:
            start = time.perf_counter()
            for _ in self.steps():
                pass
            passes.append(time.perf_counter() - start)
        return statistics.median(passes[1:]) / self.count


class OnnxRuntime(Runtime):
    name = "ONNX Runtime"

    def __init__(self, path: Path, frames: Floats) -> None:
        super().__init__(path, frames)
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.set_denormal_as_zero", "1")
        self.session = ort.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        # Steps write to two sets of buffers in turn, and each reads the state from the other.
        value = ort.OrtValue.ortvalue_from_numpy
        buffers = [[value(x) for x in zero_inputs(path)] for _ in range(2)]
        self.bound = []
        for index, frame in enumerate(frames):
            binding, new = self.session.io_binding(), buffers[index % 2]
            old = [value(frame[None]), *buffers[1 - index % 2][1:]]
            for argument, x in zip(self.session.get_inputs(), old, strict=True):
                binding.bind_ortvalue_input(argument.name, x)
            for argument, x in zip(self.session.get_outputs(), new, strict=True):
                binding.bind_ortvalue_output(argument.name, x)
            self.bound.append((binding, new[0], old))

    def steps(self) -> Iterator[object]:
        for binding, forecast, _ in self.bound:
            self.session.run_with_iobinding(binding)
            yield forecast

    def array(self, forecast: ort.OrtValue) -> Floats:
        return np.array(forecast.numpy())


class Tract(Runtime):
    name = "tract"

    def __init__(self, path: Path, frames: Floats) -> None:
        super().__init__(path, frames)
        self.plan = tract.onnx().load(path).into_model().into_runnable()
        self.runner = self.plan.spawn_state()
        self.frames = [tract.Tensor.from_numpy(frame[None]) for frame in frames]
        self.state = [tract.Tensor.from_numpy(x) for x in zero_inputs(path)[1:]]

    def steps(self) -> Iterator[object]:
        for frame in self.frames:
            forecast, *self.state = self.runner.run([frame, *self.state])
            yield forecast

    def array(self, forecast: tract.Tensor) -> Floats:
        return np.array(forecast.to_numpy())


RUNTIMES = OnnxRuntime, Tract


def idle(kind: type[Runtime], like: Path, folder: Path) -> Runtime:
    """A graph with as many inputs and outputs as `like`, which only copies a float for each."""
    count = len(zero_inputs(like))
    inputs, outputs = (
        [
            onnx.helper.make_tensor_value_info(f"{side}{index}", onnx.TensorProto.FLOAT, [1])
            for index in range(count)
        ]
        for side in "xy"
    )
    nodes = [onnx.helper.make_node("Identity", [f"x{i}"], [f"y{i}"]) for i in range(count)]
    graph = onnx.helper.make_graph(nodes, "idle", inputs, outputs)
    path = folder / "idle.onnx"
    sets = [onnx.helper.make_opsetid("", 13)]
    onnx.save(onnx.helper.make_model_gen_version(graph, opset_imports=sets), path)
    return kind(path, np.zeros(PASS, np.float32))
