"""What becomes of the work that a failure touches: who goes on, and by which way."""

import math
from typing import cast

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .network import Network
from .routers import Fault
from .task import ENDED, Stage
from .transfer import Transfer


def recover(network: Network, fault: Fault, now: float) -> None:
    """A node or a link has just gone down. Deal with each stage that it touches, oldest first."""
    a, b = fault[0], fault[-1]
    stranded: list[Stage] = []
    diverted: list[tuple[Transfer, int]] = []
    for stage in _touched(network, a, b, now):
        transfer = stage.transfer
        start = NONE if transfer is None else transfer.goes_on_from(a, b)
        if transfer is None or start == NONE:
            stranded.append(stage)
        else:
            diverted.append((transfer, start))
    # These tasks are given up whole, so their other stages need no new way.
    given_up = {stage.task for stage in stranded if not stage.task.falls_back()}

    turned_back: list[tuple[Transfer, int]] = []
    for transfer, holder in diverted:
        stage = cast(Stage, transfer.recipient)
        if stage.task in given_up:
            continue
        if transfer.is_on(a, b):
            transfer.lose_hop(now)  # I Eq. 19
            turned_back.append((transfer, holder))
        else:
            transfer.cut_short()
        stage.task.reroutes += 1
        stage.task.note_setback(codes.REROUTED)
        stage.log(now, codes.REROUTE, holder, math.nan)

    for stage in stranded:
        if stage.task not in given_up:
            stage.fall_back(now)
        elif stage.state != ENDED:
            stage.task.give_up(stage, now)
    for stage in stranded:
        if stage.state != ENDED:
            stage.set_off(now)
    # Only now are all shares known, with the stranded stages gone from the links.
    for transfer, holder in turned_back:
        transfer.reroute(holder, now)
    for transfer, _ in turned_back:
        transfer.go_on(now)


def _touched(network: Network, a: i64, b: i64, now: float) -> list[Stage]:
    """The stages that are on the node, would use it or the link, or can't be reached without."""
    touched: list[Stage] = []
    processor = network.nodes[a].processor
    if a == b and processor is not None:
        placed = [cast(Stage, flow) for flow in processor.stages.flows]
        touched = [stage for stage in placed if stage.transfer is None]
    for flow in network.transfers.flows:
        transfer = cast(Transfer, flow)
        transfer.catch_up(now)
        if transfer.needs(a, b):
            touched.append(cast(Stage, transfer.recipient))
    touched.sort(key=_serial)
    return touched


def _serial(stage: Stage) -> int:
    return stage.serial
