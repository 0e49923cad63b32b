"""A device's one radio, which sends one transfer at a time."""

from collections import OrderedDict
from typing import Final, final

from .agenda import RADIO, Agenda, Timer
from .resource import Flow


@final
class Transmitter(Timer):
    """Those that find it busy wait in order. It is handed on by a timer, after any recovery."""

    def __init__(self, agenda: Agenda) -> None:
        super().__init__()
        self._agenda: Final = agenda
        self.holder: Flow | None = None
        self._waiting: OrderedDict[Flow, None] | None = None
        self.waiting_work = 0.0

    def take(self, flow: Flow) -> bool:
        """Whether `flow` has it at once. Otherwise its `take_turn` will be called."""
        if self._waiting is None:
            if self.holder is None:
                self.holder = flow
                return True
            self._waiting = OrderedDict()
        self._waiting[flow] = None
        self.waiting_work += flow.work
        return False

    def leave(self, flow: Flow, now: float) -> None:
        """`flow` is done with it, or waits no longer."""
        if flow is not self.holder:
            self._stop_waiting(flow)
            return
        self.holder = None
        if self._waiting is not None:
            self._agenda.set(self, now, RADIO + self._agenda.ticket())

    def fire(self, now: float) -> None:
        self._agenda.cancel(self)
        if self._waiting is not None:
            self.holder = flow = next(iter(self._waiting))
            self._stop_waiting(flow)
            flow.take_turn(now)

    def _stop_waiting(self, flow: Flow) -> None:
        assert self._waiting is not None
        del self._waiting[flow]
        self.waiting_work -= flow.work
        if not self._waiting:
            self._waiting, self.waiting_work = None, 0.0
            self._agenda.cancel(self)
