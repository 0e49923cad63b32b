"""Sweeps, by the clock, start-up and figures included."""

from collections.abc import Iterator
from pathlib import Path

from measuring import command, cpu_seconds

import desim

REGRESSION = (
    Path(__file__).absolute().parent.parent / "experiments/interruption/fig7-regression.toml"
)


def rows() -> Iterator[list]:
    yield ["Case", "Figure"]
    line = ["sweep", "hex5x20", "--vary", "topology.devices=10,20,30,40", "--seeds", 60]
    one, two = (command(*line, "--jobs", jobs)[0] for jobs in (1, 2))
    yield ["The speed of 240 runs on 2 cores, over 1", one / two]

    scenario = desim.Scenario.load("detour")
    bare_s = cpu_seconds(
        lambda: [desim.simulate(scenario, seed=s, trace="none").seed for s in range(1000)]
    )
    for jobs in (1, 2):
        (_, few_mb), (many_s, many_mb) = (
            command("compare", "detour", "--seeds", n, "--jobs", jobs) for n in (1000, 10_000)
        )
        yield [
            f"Milliseconds of overhead for each of 10,000 short runs, {jobs} job(s)",
            many_s * jobs / 10 - bare_s,
        ]
        yield ["Their peak memory, over that of 1,000", many_mb / few_mb]
    yield [
        "Seconds for the interruption paper's regression on 2 cores",
        command("sweep", REGRESSION, "--jobs", 2)[0],
    ]
