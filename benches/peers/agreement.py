"""Checks that a PyTorch twin computes what locdep does. Each raises `AssertionError` if not."""

import numpy as np
import torch

from cases import Files
from twins import Scoring, Step, Twin

#: The largest error of each tensor's gradient, as a share of its norm.
GRADIENT_TOLERANCE = 1e-3


def clip(files: Files) -> torch.Tensor:
    return torch.tensor(files.frames[None, : len(files.expected["rollout"]) + 1])


@torch.no_grad()
def check_stream(twin: Twin, files: Files) -> None:
    step, state, forecasts = Step(twin), list(twin.reset(1).values()), []
    for frame in torch.tensor(files.frames):
        forecast, *state = step(frame[None], *state)
        forecasts.append(forecast)
    files.check_forecasts("streamed", torch.cat(forecasts).numpy())


@torch.no_grad()
def check_rollout(twin: Twin, files: Files) -> None:
    outputs = twin.unroll(twin.by_time(clip(files)), Scoring(1, 1, 0))
    files.check_forecasts("rollout", torch.cat([twin.write(raw) for _, raw, _ in outputs]).numpy())


def check_gradients(twin: Twin, files: Files, batch: int = 1) -> None:
    """On a batch of copies of one clip."""
    twin.zero_grad()
    scoring = Scoring(*files.expected["scoring"].tolist())
    loss = twin(clip(files).repeat(batch, 1, 1, 1, 1), scoring)
    loss.backward()
    np.testing.assert_allclose(loss.item(), files.expected["loss"], rtol=1e-4)
    gradients = {f"gradient.{name}": x.numpy() for name, x in twin.gradients().items()}
    assert set(gradients) == {name for name in files.expected if name.startswith("gradient.")}
    for name, gradient in gradients.items():
        expected = files.expected[name]
        error = np.linalg.norm(gradient - expected) / np.linalg.norm(expected)
        assert error <= GRADIENT_TOLERANCE, f"{name} is off by {error:.1e} of its norm"
