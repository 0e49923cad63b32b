"""Checks the resources that a placement sets for its tasks, and tells of any that do nothing."""

import math
import warnings
from typing import Final, final

from .._plumbing.errors import InputError, SchedulerWarning
from .core.allotment import Allotment
from .core.part import Part
from .core.task import Task
from .core.transfer import link_from, link_to
from .sharing import LEAST_WEIGHT, MOST

ROUNDING: Final = 1e-6  # enough for the 32-bit floats that networks put out
_LEAST_FRACTION: Final = 1e-6  # of a clock or a power. Less is a slip in units, and may never end.


def allotment_of(
    who: str,
    task: Task,
    device_hz: float,
    power_w: float,
    cpu_weight: float,
    radio_weight: float,
    rank: float,
) -> Allotment:
    """Each is NaN if it isn't set."""
    device = task.node
    own_hz = task.network.processor(device.index).resource.capacity
    # What a device never uses can't be out of range for it.
    hz = device_hz if own_hz else math.nan
    watts = power_w if device.cable is None or math.isnan(power_w) else device.power_w
    return Allotment(
        _limit(task, who, "device_hz", hz, own_hz, "device_cpu_hz"),
        _limit(task, who, "power_w", watts, device.power_w, "power_w"),
        _within(task, who, "cpu_weight", cpu_weight, LEAST_WEIGHT),
        _within(task, who, "radio_weight", radio_weight, LEAST_WEIGHT),
        _within(task, who, "rank", rank, -MOST),
    )


def _limit(task: Task, who: str, field: str, value: float, own: float, listed: str) -> float:
    if math.isnan(value):
        return math.inf
    if not own * _LEAST_FRACTION <= value <= own * (1 + ROUNDING):
        raise InputError(
            f"{who}: task {task.id} was given {field} = {value:g}, and its device has {own:g}. "
            f"Give at most system.{listed}[tasks.device] and at least a millionth of that, in "
            "the same unit, or NaN to leave it as it is."
        )
    return min(value, own)


def _within(task: Task, who: str, field: str, value: float, least: float) -> float:
    if value < least or value > MOST:
        raise InputError(
            f"{who}: task {task.id} was given {field} = {value:g}. "
            f"Give a number from {least:g} to {MOST:g}, or NaN for the allocator's."
        )
    return value


@final
class _Setting:
    def __init__(self, warning: str) -> None:
        self._warning: Final = warning
        self._is_given = False
        self._is_heeded = False

    def note(self, is_heeded: bool) -> None:
        self._is_given = True
        self._is_heeded |= is_heeded

    def warn(self) -> None:
        if self._is_given and not self._is_heeded:
            warnings.warn(self._warning, SchedulerWarning, stacklevel=1)


@final
class UnusedSettings:
    """Notes whether each setting was ever given to work that went where it can have an effect."""

    def __init__(self) -> None:
        self._power: Final = _Setting(
            "The placements' power_w changed no rate. At a fixed radio.rate it sets the energy "
            "alone, and on a cable nothing. For rates that follow the power, give the radio a "
            "bandwidth, a noise and a gain or a path loss."
        )
        self._cpu_weight: Final = _Setting(
            "The placements' cpu_weight had no effect, since each of those tasks got a whole core. "
            'Give them a rank, or use an allocator that shares, such as "equal".'
        )
        self._radio_weight: Final = _Setting(
            "The placements' radio_weight had no effect, since those tasks shared no spectrum: "
            "each had a cable, a fixed radio.rate or a whole channel. Give the radio a bandwidth, "
            'and use an allocator that shares, such as "equal".'
        )
        self._rank: Final = _Setting(
            "The placements' rank had no effect, since those tasks went where work shares and "
            'never waits for a core or a channel. Set the allocator there to "fifo", as in '
            "servers.allocator or devices.allocator, or give them a cpu_weight."
        )

    def note(self, part: Part) -> None:
        task, cpu = part.task, part.processor.resource
        own, sink = task.allotment, task.sink()
        if own is None:
            return
        links = [link_from(task, task.network)]
        if sink.device >= 0:
            links.append(link_to(sink, task.network))
        cells = [link.resource for link in links if link.is_radio and link.resource is not None]
        if own.power_w < math.inf:
            self._power.note(not math.isnan(task.gain))
        if not math.isnan(own.cpu_weight):
            self._cpu_weight.note(cpu.heeds_weights())
        if not math.isnan(own.radio_weight):
            self._radio_weight.note(any(cell.heeds_weights() for cell in cells))
        if not math.isnan(own.rank):
            self._rank.note(cpu.heeds_ranks() or any(cell.heeds_ranks() for cell in cells))

    def warn(self) -> None:
        """Call this when the run is over."""
        for setting in (self._power, self._cpu_weight, self._radio_weight, self._rank):
            setting.warn()
