from functools import cache

import pytest
import torch

from cases import Case

torch.set_num_threads(1)

LOCATIONS = ["none", "ai", "ldc", "ldcai"]
SMALL = {"vln": {"width": 7}, "pgp": {"factors": 9, "mappings": 5}, "warp": {}}
FRAMES = [(16, 16, 1), (21, 13, 1), (13, 18, 3)]
MODES = [(model, location) for model in SMALL for location in LOCATIONS] + [("warp", "map")]

BUILT_IN = [
    # Every model and location mode under both losses, on each kind of frame in turn.
    *(
        Case(model, location, *FRAMES[(index + turn) % 3], loss, sizes=SMALL[model])
        for index, (model, location) in enumerate(MODES)
        for turn, loss in enumerate(["bce", "mse"])
    ),
    Case("vln", "ldc", 20, 12, masked=False),
    Case("vln", "ldcai", 19, 21, 2, sizes={"levels": 2, "width": 20}),
    Case("vln", "ai", 23, 17, 4, "mse", sizes={"levels": 3, "width": 6}),
    Case("pgp", "ldc", 20, 12, masked=False),
    Case("pgp", "ldc", 17, 15, sizes={"layers": 2}),
    Case("pgp", "ai", 14, 11, 3, "mse", sizes={"layers": 2, **SMALL["pgp"]}),
    Case("warp", "map", 8, 8, masked=False),
    Case("warp", "map", 7, 9, 1, "mse"),
    Case("warp", "map", 32, 24, 1, "mse", masked=False),
    Case("warp", "map", 84, 84),
    Case("warp", "ldc", 47, 41, 2, sizes={"cell": 4}),
    Case("warp", "map", 53, 37, 3, "mse"),
    Case("warp", "map", 37, 35, sizes={"depth": 4, "cell": 4, "reach": 6}),
]
CUSTOM = [Case("custom", "none", 22, 16), Case("custom", "none", 19, 25, 3, "mse")]


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    return cache(lambda case: case.write(tmp_path_factory.mktemp("case"), "dev"))


@pytest.fixture(params=BUILT_IN, ids=str)
def built_in(request, write):
    return write(request.param)


@pytest.fixture(params=BUILT_IN + CUSTOM, ids=str)
def any_model(request, write):
    return write(request.param)
