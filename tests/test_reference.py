"""The engine against the plain model in tests/reference, task by task."""

import ast
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import compress

import pytest
from reference import case as plain
from reference.rows import stage_row_of
from reference.simulation import Simulation
from reference_cases import random_case
from reference_inputs import case_of
from support import ROOT, Fixed, detour, exactly, one_server

import desim

pytestmark = pytest.mark.filterwarnings(
    "ignore::desim.OverloadWarning",
    "ignore:This run is too short",
    "ignore:No class of tasks comes from",
    "ignore:No route uses",
    "ignore:.* never made",
    "ignore:outages.0 starts at",
    "ignore:failures.detection is unused",
    "ignore:The results of the class .* have no size",
    "ignore:The placements'",
)
PLACES = {
    plain.CLOUD: desim.CLOUD,
    plain.ON_DEVICE: desim.ON_DEVICE,
    plain.DEFER: desim.DEFER,
    plain.REJECT: desim.REJECT,
}
PLAIN = [
    *("rerouted", "rescheduled", "fell_back", "unreachable", "dropped", "unmade", "load"),
    *("cable", "waited for the radio", "queued on a device", "speedup", "computed while draining"),
    *("downlink", "result sent up", "result of no size", "result rerouted", "result lost"),
    *("not offered", "deferred by a dead place", "given up and sent again"),
    *("dropped by a failure", "dropped with its device", "battery died", "battery recovered"),
]
OF_STAGES = [
    *("sent ahead", "edge of no size", "edge down to the device", "speedup", "not offered"),
    *("stage ran again", "stage fell back", "stage offered again", "plan taken back"),
    *("output lost on its way", "rerouted", "unreachable", "deferred by a dead place"),
    *("dropped by a failure", "dropped with its device"),
]
OF_OPTIONS = ["copy cancelled", "copy given up", "waited for its start", "migrated"]
OPTIONS = ["backups", "starts", "migration"]


class Recorder(desim.Scheduler):
    """Answers as `decision` does, and notes each offer: its time, the home and the live places."""

    def __init__(self, decision, plans_ahead):
        self.decision, self.plans_ahead = decision, plans_ahead

    def start(self, system, rng):
        self.places = PLACES | {name: index for index, name in enumerate(system.server_names)}
        self.offers = defaultdict(list)

    def decide(self, tasks, system):
        allowed, classes, decisions = system.allowed(tasks), list(system.scenario.classes), []
        for row, task in enumerate(tasks):
            stage = system.stage_names[task.stage] if task.stage >= 0 else None
            device, offers = system.device_names[task.device], self.offers[task.id, stage]
            task_class = classes[task.task_class]
            decisions.append(self.decision(task.id, stage, len(offers), device, task_class))
            flags = [*allowed.server[row], allowed.device[row], allowed.cloud[row]]
            places = set(compress([*system.server_names, device, plain.CLOUD], flags))
            offers.append((system.now_s, system.server_names[task.home], places))
        return desim.Placement(
            [self.places[decision.place] for decision in decisions],
            [decision.on_device for decision in decisions],
            [decision.in_cloud for decision in decisions],
            until_s=[system.now_s + d.pause_s if d.pause_s else 0.0 for d in decisions],
            backup=[self.places.get(d.backup, desim.NO_BACKUP) for d in decisions],
            start_s=[system.now_s + d.start_after_s if d.start_after_s else 0.0 for d in decisions],
            **{name: [getattr(d.terms, name) for d in decisions] for name in vars(plain.Terms())},
        )


def obeying(commands):
    def process(sim):
        for command in commands:
            yield sim.env.timeout(command.time_s - sim.env.now)
            is_link = isinstance(command.subject, frozenset)
            subject = tuple(sorted(command.subject)) if is_link else command.subject
            if command.verb == "set_rate":
                sim.set_rate(*subject, command.value)
            elif command.verb == "migrate":
                with suppress(desim.InputError):  # the task has yet to arrive
                    sim.migrate(command.value, subject)
            elif command.verb == "set_cpu":
                sim.set_cpu(subject, command.value)
            else:
                getattr(sim, command.verb)(subject)

    return [process] if commands else []


def run_both(scenario, graph, decide, commands, plans_ahead):
    """Returns the engine's run and offers, and the model, which has yet to run."""
    recorder = Recorder(decide, plans_ahead)
    processes = obeying(commands)
    run = desim.simulate(scenario, recorder, graph=graph, processes=processes, trace="tasks")
    ranks = {row.task: (row.priority, row.queue == "low") for row in run.read("tasks").itertuples()}
    rank = defaultdict(lambda: (0, False), ranks).__getitem__
    case = case_of(scenario, graph, decide, commands, plans_ahead, rank)
    return run, recorder.offers, Simulation(case)


def close_to(expected):
    if isinstance(expected, str | set):
        return expected
    # Thousands of joules have too few digits left for 1e-9.
    return pytest.approx(expected, abs=1e-9, rel=1e-12, nan_ok=True)


def offer_comparisons(label, seen, job):
    for own, (time_s, home, places) in zip(seen, job.offers, strict=False):
        yield f"time of an offer of {label}", own[0], time_s
        yield f"live places of {label}", own[2], places
        if home and not job.name:
            yield f"home of {label}", own[1], home
    yield f"offers of {label}", len(seen), len(job.offers)


def comparisons(run, offers, model):
    """Each figure's name, the engine's value and the model's."""
    summary, node_energies = model.run()
    rows = run.stages.to_dict("records") if run.has("stages") else []
    stages = {(row["task"], row["stage"]): row for row in rows}
    for actual, task in zip(run.read("tasks").to_dict("records"), model.tasks, strict=False):
        label = f"task {task.number}"
        for job in task.jobs:
            yield from offer_comparisons(f"{label}, {job.name}", offers[task.number, job.name], job)
        expected = dict(task.row)
        if task.was_hit_as_its_wait_ended:
            # A load interrupts "in the midst" of an instant, so that wait may count as either.
            expected["wait_s + lost_s"] = expected.pop("wait_s") + expected.pop("lost_s")
            actual["wait_s + lost_s"] = actual["wait_s"] + actual["lost_s"]
        for name, value in expected.items():
            yield f"{name} of {label}", actual[name], value
        if task.request.stages and task.last_part:
            for stage in task.jobs:
                for name, value in stage_row_of(stage).items():
                    own = stages[task.number, stage.name][name]
                    yield f"{name} of {label}, {stage.name}", own, value
    yield "tasks", len(run.read("tasks")), len(model.tasks)
    energies = desim.views.energy(run).set_index("node").energy_j
    for name, joules in node_energies.items():
        yield f"energy_j of {name}", energies[name], joules
    for name, value in summary.items():
        yield name, run.summary[name], value


def check_agreement(seed, extras=()):
    """Returns how often the case reached each mechanism."""
    run, offers, model = run_both(*random_case(seed, extras))
    for name, actual, expected in comparisons(run, offers, model):
        assert actual == expected or actual == close_to(expected), f"{name}, case {seed}"
    outcomes = Counter(task.row["outcome"] for task in model.tasks)
    return outcomes + model.met + Counter(unmade=model.unmade)


@pytest.mark.parametrize(
    ("extras", "cases", "mechanisms"),
    [
        ([], 50, PLAIN),
        (["stages"], 35, OF_STAGES),
        (OPTIONS, 12, OF_OPTIONS),
        (["stages", *OPTIONS], 15, OF_OPTIONS),
        (
            ["terms", *OPTIONS],
            25,
            [*OF_OPTIONS, "fell_back", "result sent up", "battery recovered"],
        ),
        (["terms", "stages"], 15, ["stage fell back", "edge down to the device"]),
    ],
    ids=["plain", "stages", "options", "stages with options", "terms", "stages with terms"],
)
def test_the_engine_agrees_with_the_model(extras, cases, mechanisms):
    met = sum((check_agreement(seed, extras) for seed in range(cases)), Counter())
    assert not {name: met[name] for name in mechanisms if met[name] < 3}


def test_the_model_imports_nothing_from_desim():
    imported = set()
    for path in (ROOT / "tests" / "reference").glob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module.partition(".")[0])
    assert "simpy" in imported
    assert not imported & {"desim", "support"}


def test_a_shared_uplink_keeps_its_channel_when_the_cloud_fails():
    def process(sim):
        yield sim.env.timeout(0.5)
        sim.take_down("cloud")

    scenario = detour(
        tasks__arrivals={"kind": "slotted", "per_device": 2},
        tasks__size="1 Mbit",
        tasks__cycles=0,
        tasks__splittable=True,
        cloud={"cpu": "1 GHz", "rate": "1 Gbit/s"},
        radio={"bandwidth": "1 MHz", "power": "1 W", "noise": "1 W", "gain": 1},
        sharing__allocator="fifo",
    )
    run = desim.simulate(scenario, Fixed("a", in_cloud=[0.5, 0]), processes=[process])
    assert run.tasks.finish_s.tolist() == exactly([1, 2])


def test_setting_a_cpu_to_its_own_speed_changes_no_reserved_share():
    def process(sim):
        sim.submit("press", cycles=1e9)
        sim.submit("press", cycles=4e9)
        yield sim.env.timeout(3.5)
        sim.set_cpu("a", "1 GHz")

    sharing = {"mode": "reserved", "allocator": "kkt"}
    scenario = one_server(time__slots=5, tasks__arrivals=None, sharing=sharing)
    run = desim.simulate(scenario, Fixed("a"), processes=[process])
    assert run.tasks.finish_s.tolist() == exactly([3, 6])


def test_an_attempt_that_fell_back_is_lost_but_for_its_finished_waits():
    arrivals = {"kind": "slotted", "per_device": 3}
    scenario = one_server(
        time__slot="2 s", tasks__arrivals=arrivals, sharing__allocator="fifo", outages=[("a", 1.5)]
    )
    assert desim.simulate(scenario, Fixed("a")).tasks.lost_s.tolist() == exactly([0, 0.5, 1.5])


def test_a_task_may_be_rescheduled_while_the_last_slot_stretches():
    time = {"slot": "0.1 s", "slots": 1, "carry_over": False}
    scenario = detour([("a", 0.2, 0.3)], time=time, tasks__on_failure="reschedule")
    run = desim.simulate(scenario, Fixed("a"))
    assert run.tasks.outcome.tolist() == ["rescheduled"]


def test_a_fallback_reserves_nothing_for_work_that_the_same_outage_drops():
    classes = {"kept": {"on_failure": "device"}, "lost": {"on_failure": "drop"}}
    scenario = detour(
        [("a", 0.05)], classes=classes, tasks__splittable=True, sharing__mode="reserved"
    )
    run = desim.simulate(scenario, Fixed("a", on_device=[0, 0.5]))
    assert run.tasks.outcome.tolist() == ["fell_back", "dropped"]
    assert run.tasks.compute_s[0] == exactly(1)
