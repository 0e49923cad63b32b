"""What becomes of the work that a failure touches: who goes on, and by which way."""

from typing import cast

from mypy_extensions import i64

from ...trace.codes import NONE
from .census import Census
from .network import Network
from .part import Part
from .routers import Fault
from .transfer import Recipient, Transfer


def recover(network: Network, census: Census, fault: Fault, now: float) -> None:
    """A node or a link has just gone down. Deal with all that it touches, oldest first."""
    a, b = fault[0], fault[-1]
    stranded = _on_the_node(network, a) if a == b else []
    diverted: list[tuple[Transfer, int]] = []
    for transfer in _in_need_of(network, a, b, now):
        start = transfer.goes_on_from(a, b)
        if start == NONE:
            transfer.is_stuck = True
            stranded.append(transfer.recipient)
        else:
            diverted.append((transfer, start))
    stranded.sort(key=_serial)
    pipelines = list(census.pipelines.values())
    for pipeline in pipelines if a == b else []:
        pipeline.lose_outputs_on(a)

    # What falls back comes last, so that it shares its device with nothing that is given up.
    falling: list[Recipient] = []
    others: list[Recipient] = []
    for work in stranded:
        (falling if _falls_back(work) else others).append(work)
    for work in others:
        work.strand(now)
    for pipeline in pipelines:
        pipeline.regroup(now)
    for work in falling:
        work.strand(now)
    for work in stranded:
        work.carry_on(now)
    for pipeline in pipelines:
        pipeline.recover(now)

    turned_back: list[tuple[Transfer, int]] = []
    for transfer, holder in diverted:
        if transfer.is_wanted:  # its task may have been given up for another part's sake
            if transfer.is_on(a, b):
                transfer.lose_hop(now)  # the interruption paper, Eq. 19
                turned_back.append((transfer, holder))
            else:
                transfer.cut_short()
            transfer.recipient.note_reroute(holder, now)
    # Only now are all shares known, with the others gone from the links.
    for transfer, holder in turned_back:
        transfer.reroute(holder, now)
    for transfer, _ in turned_back:
        transfer.go_on(now)


def _on_the_node(network: Network, node: i64) -> list[Recipient]:
    """The parts that are placed there, but for those that their own transfer speaks for."""
    processor = network.nodes[node].processor
    parts = [] if processor is None else [cast(Part, flow) for flow in processor.parts.flows]
    return [part for part in parts if part.transfer is None]


def _in_need_of(network: Network, a: i64, b: i64, now: float) -> list[Transfer]:
    touched: list[Transfer] = []
    for flow in network.transfers.near(a):
        transfer = cast(Transfer, flow)
        transfer.catch_up(now)
        if transfer.needs(a, b):
            touched.append(transfer)
    touched.sort(key=_recipients_serial)
    return touched


def _falls_back(work: Recipient) -> bool:
    """Stages do so only once their pipeline has regrouped."""
    return isinstance(work, Part) and work.task.whole() is work.task and work.task.falls_back()


def _serial(work: Recipient) -> int:
    return work.serial


def _recipients_serial(transfer: Transfer) -> int:
    return transfer.recipient.serial
