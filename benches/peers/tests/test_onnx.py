import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from cases import Case
from runtimes import RUNTIMES, zero_inputs


def test_the_file_is_valid(any_model):
    onnx.checker.check_model(any_model.onnx, full_check=True)
    graph = onnx.load(any_model.onnx).graph
    assert (graph.input[0].name, graph.output[0].name) == ("frame", "forecast")
    assert [value.type for value in graph.input] == [value.type for value in graph.output]


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_a_runtime_agrees_over_100_frames(any_model, runtime):
    frames = any_model.frames
    assert len(frames) == 100 and np.isnan(frames[:10]).any() and np.isinf(frames).any()
    any_model.check_forecasts("streamed", runtime(any_model.onnx, frames).forecasts())


@pytest.mark.parametrize(
    "case",
    [
        Case("vln", "ai", 7, 5, sizes={"width": 3}),
        Case("pgp", "ldcai", 5, 4, sizes={"layers": 2, "factors": 3, "mappings": 2}),
        Case("warp", "map", 7, 9, 1, "mse"),
        Case("warp", "map", 13, 10, 2, sizes={"motion": True}),
        Case("custom", "none", 11, 9),
    ],
    ids=str,
)
def test_the_standards_own_evaluator_agrees(write, case):
    """Runtimes forgive some things that the specification does not."""
    files = write(case)
    evaluator = ReferenceEvaluator(str(files.onnx))
    _, *state = zero_inputs(files.onnx)
    forecasts = []
    for frame in files.frames[:5]:
        inputs = dict(zip(evaluator.input_names, [frame[None], *state], strict=True))
        forecast, *state = evaluator.run(None, inputs)
        forecasts.append(forecast)
    files.check_forecasts("streamed", np.stack(forecasts), count=5)
