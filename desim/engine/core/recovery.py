"""What becomes of the work that a failure touches: who goes on, and by which way."""

import math
from typing import cast

from mypy_extensions import i64

from ...trace import codes
from ...trace.codes import NONE
from .network import Fault, Network
from .node import Link
from .task import Stage
from .transfer import Transfer


def recover(network: Network, fault: Fault, now: float) -> None:
    """A node or a link has just gone down. Deal with each stage that it touches, oldest first."""
    a, b = fault[0], fault[-1]
    stranded: list[Stage] = []
    turned_back: list[tuple[Transfer, int]] = []
    for stage in _touched(network, a, b, now):
        transfer = stage.input
        if transfer is None or transfer.target == a == b:
            stranded.append(stage)
            continue
        loses_hop = _is_broken(transfer.link, a, b)
        start = transfer.last_holder() if loses_hop else transfer.link.end
        if start == NONE or not network.router.connects(start, transfer.target):
            stranded.append(stage)
            continue
        if loses_hop:
            transfer.lose_hop(now)  # I Eq. 19
            turned_back.append((transfer, start))
        else:
            transfer.cut_short()
        stage.task.reroutes += 1
        stage.task.note_setback(codes.REROUTED)
        stage.log(now, codes.REROUTE, start, math.nan)

    for stage in stranded:
        stage.fall_back(now)
    for stage in stranded:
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
        touched = [stage for stage in placed if stage.input is None]
    for flow in network.transfers.flows:
        transfer = cast(Transfer, flow)
        transfer.catch_up(now)
        if _needs(transfer, a, b) or (
            transfer.stop < len(transfer.links)
            and not network.router.connects(transfer.link.end, transfer.target)
        ):
            touched.append(cast(Stage, transfer.recipient))
    touched.sort(key=_serial)
    return touched


def _needs(transfer: Transfer, a: i64, b: i64) -> bool:
    if _is_broken(transfer.link, a, b):
        return True
    links = transfer.links
    for hop in range(transfer.hop + 1, transfer.stop):  # noqa: SIM110 (compiled, a loop is faster)
        if _is_broken(links[hop], a, b):
            return True
    return False


def _is_broken(link: Link, a: i64, b: i64) -> bool:
    """Whether the loss of node `a`, or if `b` differs of the cable between them, takes `link`."""
    if a == b:
        return link.start == a or link.end == a
    return (link.start == a and link.end == b) or (link.start == b and link.end == a)


def _serial(stage: Stage) -> int:
    return stage.serial
