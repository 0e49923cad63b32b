"""Random graphs of stages, which take the place of some classes' cycles."""

from reference.case import CLOUD
from reference_plants import of_kind

STAGE_NAMES = ["read", "find", "rank", "fuse", "plan"]


def add_stages(rng, settings, graph):
    """Changes the settings of a scenario, most of whose classes become pipelines."""
    # Stages side by side may get their data at one instant, in whose midst a load interrupts.
    only_chains = settings["interruptions"]["sensitivity"] > 0
    for own in settings["classes"].values():
        if rng.random() < 0.85:
            del own["cycles"]
            own["stages"] = random_stages(rng, own, graph, bool(settings["cloud"]), only_chains)
            own["deadline"] = ["0.3 s", "6 s"]
        # A pipeline is several tasks' work, so fewer load the plant as much.
        if own["arrivals"]["kind"] == "slotted":
            own["arrivals"] = {"kind": "slotted", "per_device": 1, "probability": 0.3}
        else:
            own["arrivals"]["rate"] = f"{float(own['arrivals']['rate'].split()[0]) / 2} /s"
    # The model leaves open in which order stages that fall back together join a device's queue.
    may_fall_back = any(c["on_failure"] in (None, "device") for c in settings["classes"].values())
    if may_fall_back and settings["devices"]["allocator"] in ("fifo", "edf"):
        settings["devices"]["allocator"] = None
    for kind in settings["server_types"].values():
        used = [name for own in settings["classes"].values() for name in own.get("stages", ())]
        if used and rng.random() < 0.5:
            kind["speedup"] = {"weld": 1.5, rng.choice(used): 3}


def random_stages(rng, task_class, graph, has_cloud, only_chains):
    names = STAGE_NAMES[: rng.randint(1, len(STAGE_NAMES))]
    is_chain = only_chains or rng.random() < 0.3
    stages = {}
    for index, name in enumerate(names):
        before = names[:index]
        after = before[-1:] if is_chain else [other for other in before if rng.random() < 0.5]
        stages[name] = {
            "cycles": [5e7, 7e8],
            "output": rng.choice([None, *[["0.2 Mbit", "4 Mbit"]] * 4]),
            "after": {other: rng.choice(["output", ["0.1 Mbit", "3 Mbit"]]) for other in after},
        }
        if not after:
            del stages[name]["after"]
        if task_class["run_on"] and task_class["on_failure"] != "device" and rng.random() < 0.6:
            others = ["device", "edge", rng.choice(of_kind(graph, "server")), *[CLOUD] * has_cloud]
            stages[name]["run_on"] = ["s0", *rng.sample(others, 2)]
    # The order of declaration need not be one in which they could run.
    return dict(rng.sample(list(stages.items()), len(stages)))
