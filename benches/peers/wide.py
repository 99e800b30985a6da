"""Multiply-adds a second at sizes that nothing was tuned to, against each model's best size."""

from functools import partial
from statistics import median

from bench import Bench, default_case, table
from cases import Case

FRAMES = [(32, 24, 1), (33, 25, 1), (64, 64, 1), (84, 84, 1), (97, 61, 1), (160, 120, 1)]
FRAMES += [(256, 256, 1)]
COLOUR = [(64, 64, 3), (97, 61, 3)]
WIDTHS = [7, 20, 28]
#: The size that `locdep train --width` sets.
WIDTH_NAMES = {"vln": "width", "pgp": "factors", "warp": "coarse"}


def column(bench: Bench, cases: list[Case], work: str) -> list[str]:
    """The best is taken among the grey frames at the default widths."""

    def rate_of(case: Case) -> float:
        result = bench.peer("time", case.json(), work, bench.seconds / 10)
        return float(result["macs"] / result["seconds"])

    rounds = bench.in_turn({nth: partial(rate_of, case) for nth, case in enumerate(cases)})
    rates = [median(own) for own in rounds.values()]
    return [f"{rate / 1e9:.1f} ({rate / max(rates[: len(FRAMES)]):.0%})" for rate in rates]


def measure(bench: Bench) -> str:
    bench.use_cores(1)
    frames = FRAMES + COLOUR
    names = [f"{w}×{h}" + (", colour" if channels > 1 else "") for w, h, channels in frames]
    names += [f"64×64, width {width}" for width in WIDTHS]
    columns = {"Billion multiply-adds a second (of the best)": names}
    for model in bench.models:
        cases = [default_case(model, *frame) for frame in frames]
        cases += [default_case(model, 64, 64, **{WIDTH_NAMES[model]: width}) for width in WIDTHS]
        for work in "stream", "gradient":
            columns[f"`{model}` {work}"] = column(bench, cases, work)
    return table(list(columns), list(zip(*columns.values(), strict=True)))
