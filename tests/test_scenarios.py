"""Scenario files: their units, distributions and overrides, and what bad ones are told."""

import tomllib

import numpy as np
import pytest
from scipy import stats
from support import ROOT, detour, load

import desim
from desim.engine.offered_load import OfferedLoad
from desim.scenario import bundled, units
from desim.scenario.distributions import Distribution
from desim.scenario.overrides import format_value, parse_value, parse_values


@pytest.mark.parametrize(
    ("dimension", "text", "value"),
    [
        (units.LENGTH, "250 m", 250),
        (units.LENGTH, "1.5km", 1500),
        (units.TIME, "5 min", 300),
        (units.TIME, "70 ms", 0.07),
        (units.TIME, "5 µs", 5e-6),
        (units.TIME, "3 MS", 0.003),
        (units.FREQUENCY, "25 ghz", 25e9),
        (units.FREQUENCY, "1e3 kHz", 1e6),
        (units.SIZE, "2 MB", 16e6),
        (units.SIZE, "2 Mb", 2e6),
        (units.SIZE, "1 KiB", 8192),
        (units.BIT_RATE, "200 MB/s", 1.6e9),
        (units.BIT_RATE, "10 Gbps", 1e10),
        (units.EVENT_RATE, "4 /s", 4),
        (units.EVENT_RATE, "30 1/min", 0.5),
        (units.POWER, "30 dBm", 1),
        (units.POWER, "200 mW", 0.2),
        (units.POWER_DENSITY, "-170 dBm/Hz", 1e-20),
        (units.SPEED, "3.6 km/h", 1),
        (units.CYCLES, "20 Gcycles", 2e10),
        (units.ENERGY, "500 mJ", 0.5),
        (units.ENERGY, "500 MJ", 5e8),
        (units.SPEED, "500 mm/s", 0.5),
        (units.FREQUENCY, "5 mHz", 0.005),
        (units.FREQUENCY, "5 mhz", 5e6),
        (units.EVENT_RATE, "5 mHz", 0.005),
        (units.EVENT_RATE, "9 k/h", 2.5),
        (units.BIT_RATE, "100 MBps", 8e8),
        (units.BIT_RATE, "100 mbps", 1e8),
        (units.POWER, "2 MW", 2e6),
        (units.TIME, "3 Ms", 3e6),
        (units.LENGTH, "2 Mm", 2e6),
    ],
)
def test_quantities(dimension, text, value):
    assert dimension.parse(text) == pytest.approx(value, rel=1e-15)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"servers.cpuu": "5 GHz"}, r'servers.cpuu = "5 GHz": Unknown key. Did you mean .cpu.\?'),
        ({"topology.server": 3}, r"topology.server = 3: Unknown key. Did you mean .servers."),
        ({"server.cpu": "5 GHz"}, r"server = .*Did you mean .servers."),
        ({"servers.cpu": 25}, r"servers.cpu = 25: The unit is missing.*GHz"),
        ({"servers.cpu": "25"}, r"The unit is missing"),
        (
            {"links.rate": "25 GHz"},
            r'links.rate = "25 GHz": GHz doesn.t measure a bit rate.*Mbit/s',
        ),
        ({"topology.cell_radius": "250 ms"}, r"ms doesn.t measure a length"),
        ({"tasks.size": "5 mb"}, r"mb is ambiguous. Write MB or Mb"),
        ({"tasks.size": "1,500 kB"}, r"A comma is ambiguous"),
        ({"tasks.size": "-5 Mbit"}, r"tasks.size = .*can.t be negative"),
        (
            {"tasks.cycles_per_bit": float("nan")},
            r"cycles_per_bit = NaN: It must be a finite number",
        ),
        ({"interruptions.sensitivity": float("nan")}, r"sensitivity = NaN.*finite"),
        ({"servers.cpu_per_task": "0 Hz"}, r"more than zero"),
        ({"tasks.size": ["8 Mbit", "5 Mbit"]}, r"low end is above the high end"),
        ({"tasks.size": {"gauss": [1, 2]}}, r"no distribution 'gauss'"),
        ({"tasks.size": {"normal": "1 Mbit"}}, r"normal = \[mean, sd\]"),
        ({"tasks.cycles": 1e9}, r"not both"),
        ({"tasks.deadline": None}, r"tasks.deadline: It is missing"),
        (
            {"tasks.arrivals": {"kind": "poisson", "rate": "1 /s"}},
            r"carry_over = false: This needs slotted",
        ),
        ({"tasks.arrivals.rate": "1 /s"}, r"slotted arrivals take only per_device"),
        ({"radio.rate": "1 Mbit/s"}, r"replaces the channel model"),
        ({"time.slots": True}, r"time.slots = true: Expected a number"),
        ({"time.slots": 10**12}, r"time.slots = .*at most 1,000,000,000"),
        ({"topology.servers": 10**6}, r"topology.servers = .*at most 10,000"),
        ({"tasks.arrivals.per_device": 10**7}, r"over the limit of 5,000,000"),
        ({"time.slots": 10**7}, r"tasks in memory is over the limit of 20,000,000. Pass out="),
        ({"topology.kind": "hexx"}, r"no topology 'hexx'. Did you mean 'hex'"),
        ({"sharing.allocator": "kt"}, r"sharing.allocator: .*Did you mean 'kkt'"),
        ({"sharing.mode": "static"}, r"sharing.mode = .*'dynamic' or 'reserved'"),
        ({"scheduler_options.gredy.x": 1}, r"Did you mean 'greedy'"),
        ({"scheduler_options.greedy.x": 1}, r"greedy.x: greedy has no such option"),
        (
            {"outages": [{"server": "s9", "start": "0 s", "duration": "1 s"}]},
            r"outages.0.server: .* 's9'",
        ),
        ({"time.slots.x": 1}, r"can.t be set"),
        ({"objective.energy_scale": "5 mj"}, r"mj is ambiguous. Write MJ or mJ"),
        ({"links.rate": "5 MBPS"}, r"MBPS is ambiguous. Write MBps or Mbps"),
        ({"tasks.arrivals": {"kind": "poisson", "rate": "5 m/s"}}, r"m/s doesn.t measure a rate"),
    ],
)
def test_bad_input_is_named_with_its_remedy(overrides, message):
    with pytest.raises(desim.InputError, match=message):
        desim.simulate(desim.Scenario.load("hex5x20", overrides))


@pytest.mark.parametrize(
    ("key", "value", "line"),
    [
        ("time.slots", 2.5, "time.slots = 2.5: Expected a whole number."),
        ("time.slots", 0, "time.slots = 0: It must be at least 1."),
        ("time.carry_over", "maybe", 'time.carry_over = "maybe": Expected true or false.'),
        ("scheduler", 3, "scheduler = 3: Expected text in quotes."),
        ("tasks.file", 3, "tasks.file = 3: Expected a file's name in quotes."),
        ("topology.servers", "a", 'topology.servers = "a": Expected a list in square brackets.'),
        (
            "topology.links",
            [["a"]],
            'topology.links.0 = ["a"]: Expected the names of two nodes, as in ["a", "b"].',
        ),
        ("topology.devices", 0, "topology.devices = 0: It must be at least 1."),
        (
            "topology.devices",
            {"d": 1.5},
            "topology.devices.d = 1.5: Expected a name in quotes, or a table of keys.",
        ),
        (
            "topology.devices",
            ["d"],
            'topology.devices = ["d"]: Expected a table of keys or a whole number.',
        ),
        (
            "tasks.columns.size",
            {"name": "kB", "scale": 0},
            "tasks.columns.size.scale = 0: It must be more than 0.",
        ),
    ],
)
def test_a_value_of_the_wrong_form_gets_one_plain_line(key, value, line):
    with pytest.raises(desim.InputError) as caught:
        desim.Scenario.load("detour", {key: value})
    assert str(caught.value) == f"scenarios/detour.toml: {line}"


def bursts(spell, rate="1 /s"):
    return {"tasks.arrivals": {"kind": "bursts", "rate": rate, "on": spell, "off": spell}}


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("cloud3x10", {"cloud.rate_changes_every": "1 ns"}, "Raise cloud.rate_changes_every"),
        ("hotspot", bursts("1 ns"), "spells of a device is over the limit of 10,000,000"),
        ("hotspot", bursts("1 us") | {"time.slots": 1}, "spells in a slot is over the limit"),
        ("hotspot", {"devices.speed": "1e12 m/s"}, "Lower devices.speed"),
    ],
)
def test_changes_that_would_hang_a_run_are_refused(name, overrides, message):
    with pytest.raises(desim.InputError, match=message):
        desim.simulate(desim.Scenario.load(name, overrides))


def test_rare_tasks_do_not_draw_the_bursts_of_a_billion_slots():
    scenario = detour().with_overrides(bursts("1 s", "1e-12 /s"))
    assert OfferedLoad(scenario).tasks == pytest.approx(0.5e-12 * scenario.time.slots)


def test_an_outage_after_the_last_slot_draws_a_warning():
    with pytest.warns(UserWarning, match="outages.1 starts at 500 s, and the slots cover 2 s"):
        desim.simulate(detour([("a", 1), ("a", 500)], time__slots=2))


def test_check_gives_no_absurd_percentage(cli):
    printed = cli("check", "detour", "--set", "tasks.cycles=1e20").out
    assert "# > 1000 x  All CPUs together. Check the units" in printed


def test_an_error_names_the_file(tmp_path):
    (path := tmp_path / "plant.toml").write_text("[time]\nslot = 1 s")
    with pytest.raises(desim.InputError, match=r"plant.toml is not valid TOML.*line 2"):
        desim.Scenario.load(path)
    with pytest.raises(desim.InputError, match="Did you mean 'hex5x20'"):
        desim.Scenario.load("hex5x2")


def test_work_that_would_never_end_is_refused():
    with pytest.raises(desim.InputError, match="would not end within the limit"):
        desim.simulate(detour(tasks__cycles=1e30))


def test_a_file_as_windows_or_a_person_saves_it(tmp_path):
    text = (ROOT / "scenarios/hex5x20.toml").read_text()
    for old, new in {
        "[time]": "[Time]",
        "slots =": "Slots =",
        '"hex"': '"Hex "',
        "GHz": "ghz",
        "reserved": "Reserved",
    }.items():
        text = text.replace(old, new)
    (path := tmp_path / "typed.toml").write_text(
        f"# Halle Süd\n\n{text}", "utf-8-sig", newline="\r\n"
    )
    assert desim.Scenario.load(path).to_dict() == load("hex5x20").to_dict()


@pytest.mark.parametrize("name", bundled())
def test_a_printed_scenario_reads_back_the_same(name):
    scenario = load(name)
    assert dict(desim.Scenario.from_dict(tomllib.loads(scenario.to_toml()))) == dict(scenario)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("50GHz", "50GHz"),
        ("3", 3),
        ("1e9", 1e9),
        ("false", False),
        ("none", None),
        ("[10GHz, 20 GHz]", ["10GHz", "20 GHz"]),
        ('{kind=poisson, rate="4 /s"}', {"kind": "poisson", "rate": "4 /s"}),
        ("{normal=[2, 0.5]}", {"normal": [2, 0.5]}),
        ("logs/it's.csv", "logs/it's.csv"),
    ],
)
def test_values_on_the_command_line(text, value):
    assert parse_value(text) == value
    assert parse_value(format_value(value)) == value


def test_lists_and_ranges_on_the_command_line():
    assert parse_values("1GHz,[2GHz,3GHz],none") == ["1GHz", ["2GHz", "3GHz"], None]
    assert parse_values("1..20") == {"range": [1, 20]}


@pytest.mark.parametrize(
    ("written", "reference"),
    [
        ([1, 3], stats.uniform(1, 2)),
        ({"exponential": 2}, stats.expon(scale=2)),
        ({"normal": [1, 2]}, stats.truncnorm(-0.5, np.inf, 1, 2)),
        ({"lognormal": [np.exp(0.5), np.sqrt(np.e * (np.e - 1))]}, stats.lognorm(1)),
    ],
)
def test_distributions_match_scipy_and_are_never_negative(written, reference):
    distribution = Distribution.parse(written, units.NUMBER, positive=False)
    draws = distribution.draw(np.random.default_rng(0), 20_000)
    assert draws.min() >= 0
    assert stats.kstest(draws, reference.cdf).pvalue > 0.001
    assert distribution.mean == pytest.approx(reference.mean())
