"""Turns each kind of work into the core's rules for it."""

import numpy as np

from ..scenario import Scenario
from ..trace.codes import NONE
from ..world.cells import Cells
from ..world.places import hosts_of, may_stay, sink_of
from ..world.plant import Plant
from ..world.workload import Workload
from .core.rules import DROP, FALL_BACK, RESCHEDULE, Rules

_ON_FAILURE = {None: FALL_BACK, "device": FALL_BACK, "reschedule": RESCHEDULE, "drop": DROP}


def rules_of(scenario: Scenario, plant: Plant, cells: Cells, workload: Workload) -> list[Rules]:
    cables = (*plant.cables.on_site, *plant.cables.to_cloud)
    has_latency = any(cable.latency_s for cable in cables) or np.any(cells.access_delay_s)
    results_take_time = bool(has_latency or workload.has_sized_results or scenario.process_names())
    detection_s = (scenario.failures and scenario.failures.detection) or 0.0
    rules = []
    classes = {name: (number, own) for number, (name, own) in enumerate(workload.classes.items())}
    for index, kind in enumerate(workload.kinds):
        number, own = classes[kind.task_class]
        sink = sink_of(scenario, plant, kind.task_class, own)
        rules.append(
            Rules(
                index,
                number,
                hosts_of(scenario, plant, kind).tolist(),
                may_stay(kind),
                _ON_FAILURE[own.on_failure],
                detection_s,
                bool(own.returns) and results_take_time,
                NONE if sink is None else sink,
            )
        )
    return rules
