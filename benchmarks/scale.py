"""Time and memory as the job grows."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx
from measuring import POISSON, command, cpu_seconds, hex_scenario, process, time_ratio

import desim
from desim.engine.offered_load import OfferedLoad

RESETS = "import desim\nenv = desim.parallel_env('hex5x20')\nfor _ in range({}): env.reset()"


def sized(servers: int, devices: int, slots: int) -> list[str]:
    return [
        f"--set=topology.servers={servers}",
        f"--set=topology.devices={devices}",
        f"--set=time.slots={slots}",
    ]


def rows() -> Iterator[list]:
    yield ["Case", "Microseconds a task", "Peak MB", "Report seconds", "Report MB"]
    for servers, devices, slots in (
        (5, 20, 15_000),
        (5, 20, 150_000),
        (100, 2000, 100),
        (1000, 20_000, 100),
    ):
        with tempfile.TemporaryDirectory() as folder:
            run_s, run_mb = command(
                "run", "hex5x20", *sized(servers, devices, slots), "--out", folder
            )
            report_s, _ = command("report", folder)
            size_mb = Path(folder, "report.html").stat().st_size / 1e6
        name = f"`desim run`, {servers:,} x {devices:,} for {slots:,} slots"
        yield [name, run_s / (devices * slots) * 1e6, f"{run_mb:,.0f}", report_s, size_mb]
    run_s, run_mb = command("run", "hex5x20", "-s", "earliest_finish", *sized(10_000, 200_000, 20))
    name = "`desim run -s earliest_finish`, 10,000 x 200,000 for 20 slots"
    yield [name, run_s / (200_000 * 20) * 1e6, f"{run_mb:,.0f}", "", ""]

    yield ["Case", "Figure"]
    small, large = (
        partial(desim.simulate, hex_scenario(n, 20 * n, 100), trace="tasks") for n in (100, 1000)
    )
    ratio = time_ratio(large, small, rounds=3) / 10
    yield ["`simulate`'s time for a task at 1,000 servers, over that at 100", ratio]
    few, many = (crowded_server_s(tasks) / tasks for tasks in (10_000, 100_000))
    yield ["The time for a task on a server that holds 100,000, over 10,000", many / few]
    few, many = (process("-c", RESETS.format(resets))[1] for resets in (100, 1000))
    yield ["Peak memory after 1,000 resets of the environment, over 100", many / few]

    with tempfile.TemporaryDirectory() as folder:
        drawn = hex_scenario(5, 20, 50_000, POISSON)
        runs = []
        poisson_s = cpu_seconds(lambda: runs.append(desim.simulate(drawn, trace="tasks")))
        columns = ["arrival_s", "device", "size_bits", "cycles", "deadline_s"]
        runs.pop().tasks[columns].to_csv(log := Path(folder, "log.csv"), index=False)
        replay = drawn.with_overrides({"tasks.file": log})
        yield [
            "Seconds to load a CSV log of a million tasks",
            cpu_seconds(partial(OfferedLoad, replay)),
        ]
        yield [
            "The speed of its replay, over that of Poisson arrivals",
            poisson_s / cpu_seconds(partial(desim.simulate, replay, trace="tasks")),
        ]
        nx.write_graphml(
            nx.connected_watts_strogatz_graph(1000, 4, 0.1, seed=0),
            path := Path(folder, "a.graphml"),
        )
        imported = drawn.with_overrides(
            {"time.slots": 1, "topology": {"kind": "file", "path": str(path), "devices": 1000}}
        )
        yield [
            "Seconds to load a GraphML file of 1,000 nodes",
            cpu_seconds(partial(OfferedLoad, imported)),
        ]


def crowded_server_s(tasks: int) -> float:
    changes = {
        "tasks.arrivals.per_device": tasks,
        "tasks.cycles": [1e8, 1e9],
        "tasks.size": ["1 Mbit", "9 Mbit"],
    }
    return cpu_seconds(
        partial(
            desim.simulate,
            desim.Scenario.load("detour", changes | {"time.slot": "1 h"}),
            trace="tasks",
        )
    )
