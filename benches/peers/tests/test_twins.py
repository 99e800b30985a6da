import pytest
import torch

import agreement
import twins
from cases import Case


def test_streamed_forecasts_agree(built_in):
    agreement.check_stream(twins.load(built_in.model), built_in)


def test_forecasts_agree_when_running_free(built_in):
    agreement.check_rollout(twins.load(built_in.model), built_in)


def test_gradients_agree(built_in):
    agreement.check_gradients(twins.load(built_in.model), built_in, batch=2)


@pytest.mark.parametrize(
    "check", [agreement.check_stream, agreement.check_rollout, agreement.check_gradients]
)
def test_the_checks_notice_one_wrong_bias(write, check):
    files = write(Case("vln", "ldc", 20, 12, masked=False))
    twin = twins.load(files.model)
    twin.ladder.lstm.gates.bias.data[0] += 1
    with pytest.raises(AssertionError):
        check(twin, files)


@pytest.mark.parametrize("layers", [1, 2])
def test_pgp_skips_only_work_that_the_papers_loss_ignores(write, layers):
    files = write(Case("pgp", "ldc", 17, 15, sizes={"layers": layers}))
    twin, clip = twins.load(files.model), agreement.clip(files)
    skipping, whole = (twin(clip, twins.Scoring(shown, 1, 1)) for shown in (0, 1e-30))
    torch.testing.assert_close(skipping, whole)
