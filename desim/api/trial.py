"""A forecast of one option, which also finds what that option would do to other work."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from ..engine.core.resource import Resource
from ..engine.core.task import Task
from .forecast import Forecast


@final
@mypyc_attr(acyclic=True)
class Trial(Forecast):
    """Times one task beside a plan's bookings. Its sums hold once `delay_s` has been called.

    The task has the share `clock` of its device's clock, and `air_pace` of its radio's rate.
    """

    def __init__(self, plan: Forecast, clock: float, air_pace: float) -> None:
        exponents = plan._cell_exponent, plan._server_exponent
        super().__init__(plan._network, plan._limits, plan._cloud, exponents)
        self._bookings = plan._bookings
        self._clock: Final = clock
        self._air_pace: Final = air_pace
        self.harm_s = 0.0  # the delay to other work
        self.exposure_s = 0.0  # the time on each resource, times how busy that has been so far

    def delay_s(self, task: Task, place: i64, on_device: float, in_cloud: float) -> float:
        return self._delay_s(task, place, on_device, in_cloud)

    def _uplink_bps(self, task: Task) -> float:
        return task.uplink_bps * self._air_pace

    def _computed_on_device(self, task: Task, share: float, at_s: float) -> float:
        end_s = super()._computed_on_device(task, share, at_s)
        if self._clock < 1:
            own_hz = self._clock * self._network.processor(task.node.index).resource.cap
            return max(end_s, at_s + share * task.cycles / own_hz)
        return end_s

    def _alone_s(self, resource: Resource, work: float) -> float:
        return self._exposed(resource, super()._alone_s(resource, work))

    def _beside_s(
        self, resource: Resource, work: float, others: i64, their_work: float, odds: float
    ) -> float:
        self.harm_s += resource.time_caused(work, others, their_work, odds)
        return self._exposed(resource, super()._beside_s(resource, work, others, their_work, odds))

    def _exposed(self, resource: Resource, time_s: float) -> float:
        if now := self._network.agenda.now:
            self.exposure_s += time_s * resource.busy_s(now) / now
        return time_s
