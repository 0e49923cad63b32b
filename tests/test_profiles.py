"""Bernoulli arrivals, and load by the time of day."""

import numpy as np
import pytest
from real_plants import vehicle
from support import exactly

import desim

# From 23:50, ten minutes at half the rate, ten at none, and ten at twice the rate.
PROFILE = {"22:00": 0.5, "0:00": 0, "00:10": 2}
NIGHT = {"start": "23:50", "slots": 1800}


def arrival_times(arrivals, time=NIGHT, devices=1):
    scenario = vehicle(time=time, topology__devices=devices, tasks__cycles=0)
    scenario = scenario.with_overrides({"tasks.arrivals": arrivals})
    return desim.simulate(scenario, "on_device", trace="tasks").tasks.arrival_s


@pytest.mark.parametrize(
    "arrivals",
    [
        {"kind": "poisson", "rate": "0.4 /s"},
        {"kind": "bursts", "rate": "0.8 /s", "on": "1 s", "off": "1 s"},
        {"kind": "periodic", "period": "2.5 s"},
        {"kind": "slotted", "probability": 0.4},
        {"kind": "slotted", "per_device": {"choice": [0, 0, 0, 1, 1]}},
    ],
)
def test_a_profile_multiplies_the_rate(arrivals):
    times_s = arrival_times(arrivals | {"profile": PROFILE}, devices=20)
    counts, _ = np.histogram(times_s, [0, 600, 1200, 1800])
    assert counts.tolist() == pytest.approx([2400, 0, 9600], rel=0.06)


def test_a_periodic_device_keeps_count_across_changes():
    arrivals = {"kind": "periodic", "period": "200 s", "phase": "0 s", "profile": PROFILE}
    assert arrival_times(arrivals).tolist() == exactly([0, 400, *range(1250, 1800, 100)])


def test_a_profile_repeats_each_day():
    arrivals = {"kind": "periodic", "period": "4 h", "phase": "0 s"}
    arrivals |= {"profile": {"06:00": 1, "14:00": 0}}
    times_s = arrival_times(arrivals, {"slot": "1 h", "slots": 48})
    assert (times_s / 3600).tolist() == exactly([6, 10, 30, 34])


def test_a_run_that_misses_all_shifts_says_so():
    with pytest.warns(match="No task comes at the time of day"):
        arrival_times({"kind": "poisson", "rate": "1 /s", "profile": {"6:00": 1, "22:00": 0}})


def test_times_of_day_need_no_quotes_on_the_command_line(cli):
    arrivals = "tasks.arrivals={kind=slotted,per_device=1,profile={06:00=2, 22:00=0}}"
    result = cli("run", "detour", "--set", arrivals, "--set", "time.start=6:00", "--json")
    assert '"tasks": 2' in result.out


def test_a_profile_of_nothing_makes_no_tasks():
    assert arrival_times({"kind": "periodic", "period": "1 s", "profile": {"6:00": 0}}).empty


def test_bernoulli_arrivals_come_singly_at_slot_starts():
    times_s = arrival_times({"kind": "slotted", "probability": 0.3}, {"slots": 5000})
    assert (times_s.is_unique, (times_s % 1).max()) == (True, 0)
    assert len(times_s) == pytest.approx(1500, abs=3 * (5000 * 0.21) ** 0.5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time.start": "25:00"}, "25:00 is no time of day"),
        ({"tasks.arrivals.profile": {"6": 1}}, "6 is no time of day"),
        ({"tasks.arrivals.profile": {"6:00": 1, "06:00": 2}}, "one time of day twice"),
        ({"tasks.arrivals.profile": {"6:00": -1}}, "at least 0"),
        ({"tasks.arrivals.probability": 0.6, "tasks.arrivals.profile": PROFILE}, "above 1"),
        ({"tasks.arrivals": {"kind": "poisson", "rate": "1 /s", "probability": 0.5}}, "take only"),
    ],
)
def test_bad_times_and_probabilities_are_named(changes, message):
    with pytest.raises(desim.InputError, match=message):
        vehicle().with_overrides(changes)


def test_rare_slotted_arrivals_cost_nothing_in_empty_slots():
    """A billion slots of 1 ms are 11.6 days, of which 6 have the factor 3 and 5.6 the factor 1."""
    arrivals = {"kind": "slotted", "probability": 1e-6, "profile": {"00:00": 3, "12:00": 1}}
    times_s = np.asarray(arrival_times(arrivals, {"slot": "1 ms", "slots": 10**9}))
    by_half = np.bincount((times_s % 86_400 >= 43_200).astype(int))
    assert by_half == pytest.approx([3 * 518.4, 481.6], rel=0.15)
    assert times_s * 1000 == pytest.approx(np.rint(times_s * 1000), abs=1e-5)
