"""Drift-plus-penalty: its choice against a numerical optimiser, its budget and its trade-off."""

import math
import runpy

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from support import ROOT, exactly, load, one_server

import desim
from desim.schedulers.lyapunov import Lyapunov

BUDGETS = runpy.run_path(str(ROOT / "experiments/lyapunov/budgets.py"))


class Watched(Lyapunov):
    def decide(self, tasks, system):
        self.found_j = self.queue_j(0, system.now_s)
        self.answer = super().decide(tasks, system)
        return self.answer


def optimum(cost, least, most):
    """The least cost and where it is, by a search over the logarithm."""
    bounds, options = (math.log(least), math.log(most)), {"xatol": 1e-10}
    found = minimize_scalar(lambda x: cost(math.exp(x)), bounds=bounds, options=options)
    return found.fun, math.exp(found.x)


def check_one_choice(rng):
    """The second of two tasks finds an idle plant, and the queue that the first has left."""
    gain, bits, cycles = 10 ** rng.uniform([0, 5, 7.5], [3, 6.5, 9]).round(3)
    v, budget_w, max_rate = 10 ** rng.uniform(-1, 3), 1e-4, rng.choice([5e6, 1e9]).item()
    radio = {"bandwidth": "1 MHz", "power": "0.5 W", "noise": "0.1 W", "gain": gain.item()}
    scenario = one_server(
        time={"slot": "10 s", "slots": 2},
        radio=radio | {"max_rate": f"{max_rate} bit/s"},
        devices={"cpu": "2 GHz", "kappa": 1e-28},
        servers__cpu="20 GHz",
        tasks__size=f"{bits} bit",
        tasks__cycles=cycles.item(),
    )
    tasks = desim.simulate(scenario, scheduler := Watched(v, budget_w)).tasks
    queue_j = max(tasks.energy_j[0] - 10 * budget_w, 0)
    assert scheduler.found_j == exactly(queue_j)

    def cost(delay_s, energy_j):
        return v * delay_s / 10 + queue_j * energy_j / (10 * budget_w) ** 2

    def staying(hz):
        return cost(cycles / hz, 1e-28 * hz**2 * cycles)

    def leaving(watts):
        air_s = bits / min(1e6 * math.log2(1 + watts * gain / 0.1), max_rate)
        return cost(air_s + cycles / 20e9, watts * air_s)

    (stay, hz), (leave, watts) = optimum(staying, 2e7, 2e9), optimum(leaving, 5e-4, 0.5)
    answer = scheduler.answer
    assert answer.server == [desim.ON_DEVICE if stay < leave else 0]
    if queue_j:  # or else all powers that reach the highest rate tie
        assert [*answer.device_hz, *answer.power_w] == pytest.approx([hz, watts], rel=1e-4)
    assert cost(tasks.delay_s[1], tasks.energy_j[1]) == pytest.approx(min(stay, leave), rel=1e-6)
    return "stays" if stay < leave else "leaves", 3e7 < hz < 1.9e9, 6e-4 < watts < 0.4


@pytest.mark.filterwarnings("ignore::desim.SchedulerWarning")
def test_its_choice_in_one_slot_is_that_of_a_numerical_optimiser():
    rng = np.random.default_rng(0)
    met = {check_one_choice(rng) for _ in range(40)}
    assert {("stays", True, True), ("leaves", True, True)} <= met


def test_a_larger_v_trades_longer_queues_for_less_delay_within_the_budget():
    scenario = load(
        "hotspot",
        time__slots=200,
        topology__devices=10,
        tasks__arrivals={"kind": "poisson", "rate": "1 /s"},
        interruptions__sensitivity=0,
        scheduler_options={"lyapunov": {"budget": "2 mW"}},
    )
    runs = [
        desim.simulate(scenario.with_overrides({"scheduler_options.lyapunov.v": v}), "lyapunov")
        for v in (10, 100, 1000)
    ]
    assert BUDGETS["worst_power_w"](desim.simulate(scenario, "earliest_finish")) > 3 * 0.002
    assert max(map(BUDGETS["worst_power_w"], runs)) < 0.002 * 1.05
    assert (np.diff([run.summary["mean_delay_s"] for run in runs]) < 0).all()
    assert (np.diff([BUDGETS["queue_j"](run) for run in runs]) > 0).all()


def test_a_device_that_computes_alone_settles_at_the_clock_that_its_budget_pays_for():
    # A task a second of 1e8 cycles costs 0.01 W at 1 GHz.
    devices = {"cpu": "2 GHz", "kappa": 1e-28}
    scenario = one_server(
        time__slots=200, devices=devices, tasks__cycles=1e8, tasks__run_on="device"
    )
    tasks = desim.simulate(scenario, Lyapunov(budget="10 mW")).tasks
    assert tasks.delay_s.iloc[-1] == pytest.approx(0.1)


def test_budgets_go_by_device_then_group_and_then_by_the_hardware():
    scheduler = Lyapunov(budget={"camera-1": "1 W", "camera": 0.5})
    run = desim.simulate(load("factory", time={"slots": 1}), scheduler)
    budgets_w = dict(zip(run.tasks.device.cat.categories, scheduler.budget_w, strict=True))
    found = [budgets_w[name] for name in ("camera-0", "camera-1", "sensor-0")]
    assert found == exactly([0.5, 1, 0.1 * (1e-28 * 2e8**3 + 0.01)])


def test_a_budget_that_cannot_be_kept_is_told():
    with pytest.warns(desim.SchedulerWarning, match="press is over its budget"):
        desim.simulate(
            one_server(tasks__size="8 Mbit", tasks__run_on="edge"), Lyapunov(budget=1e-4)
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"v": 0}, "v is 0. It must be a number above 0"),
        ({"budget": "3 mJ"}, "mJ doesn't measure a power"),
        ({"budget": 0}, "must be more than 0"),
        ({"budget": {"drill": 1}}, "'drill', which is no group or device"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(desim.InputError, match=message):
        desim.simulate(one_server(scheduler_options={"lyapunov": options}), "lyapunov")
