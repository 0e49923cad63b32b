"""One run, stepped from decision to decision. Its timeline process keeps slots and arrivals."""

import math
from collections.abc import Callable
from functools import partial

import simpy
from simpy.events import ProcessGenerator

from .._plumbing import limits
from .._plumbing.errors import InputError
from ..api.placement import Orders
from ..api.tasks import Finished, Tasks
from ..scenario import Scenario
from ..scenario.topology import Graph
from ..trace.recorder import Recorder, Sink
from ..trace.task_columns import formulas
from ..world import failures
from ..world.plant import Plant
from ..world.radio import Radio
from ..world.streams import Streams
from ..world.workload import create_workload
from .agenda import ARRIVALS, Agenda, Clock
from .detours import Detours
from .hardware import Hardware
from .inbox import AT_START, Decision, Inbox
from .journeys import Journeys
from .ledger import Ledger
from .outages import Outages
from .priorities import FeedbackQueues
from .slots import SlotBook
from .view import Moment, SystemView

_NO_MORE: Decision = (1 << 62, AT_START, 0)


class Simulation:
    """Call `next_batch`, then `place`, until `next_batch` returns None."""

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        sink: Sink,
        graph: Graph | None = None,
        *,
        observed: bool = False,
    ) -> None:
        self.scenario, self._time = scenario, scenario.time
        self.streams = streams = Streams(seed)
        self.plant = plant = Plant(scenario, seed, graph)
        self.workload = create_workload(scenario, plant, streams)
        radio = Radio(scenario, plant, streams)
        self.recorder = Recorder(scenario, plant, self.workload, sink)
        log = self.recorder.log

        self._env = env = simpy.Environment()
        self._ledger = ledger = Ledger(formulas(scenario, plant))
        self._agenda = Agenda(env)
        hardware = Hardware(scenario, plant, radio.channel_hz, self._agenda, ledger)
        self._journeys = journeys = Journeys(hardware, self._agenda, ledger, log)
        journeys.ended = [] if observed else None
        journeys.by_task = {} if scenario.tasks.drop_late else None

        sensitivity = scenario.interruptions.sensitivity
        tolerances = (
            failures.Tolerances(sensitivity, plant.servers, streams) if sensitivity else None
        )
        detours = Detours(hardware.network, journeys, ledger)
        self._outages = Outages(
            scenario.interruptions, tolerances, hardware, journeys, detours, log
        )
        self._slots = SlotBook(
            self._time, self.workload.slots, hardware, self._outages, self.recorder
        )
        self._inbox = Inbox(scenario, radio, self._outages.down, ledger, self._agenda, journeys)
        if scenario.priorities:
            self._inbox.queues = FeedbackQueues(
                scenario.priorities, self._time.slot, hardware, journeys.backlog, ledger, log
            )
        self._moment = Moment()
        self.system = SystemView(
            scenario, plant, radio.channel_hz, hardware, journeys.backlog, self._moment
        )

        self._over = False
        self.on_progress: Callable[[int, int], None] | None = None
        env.process(self._outages.follow(env, failures.changes(scenario, plant, streams)))
        if scenario.cloud and scenario.cloud.rate_changes_every:
            env.process(hardware.vary_cloud_rate(env, scenario.cloud, streams.rng("cloud.changes")))
        self._steps = self._timeline()
        env.process(self._steps)

    def next_batch(self) -> Tasks | None:
        """Run until tasks need a decision, and return them. None once the system has drained."""
        step, inbox = self._env.step, self._inbox
        try:
            while inbox.batch is None and not self._over:
                step()
        except Exception as copy:
            # SimPy raises a copy of what a process raised, and the copy has lost its details.
            error = copy.__cause__ or copy
            raise error from error.__cause__
        return inbox.batch

    def place(self, orders: Orders) -> None:
        """Carry out the decision on the batch at hand."""
        self._inbox.place(orders, self._moment.now_s)

    def take_finished(self) -> Finished | None:
        """The tasks that have ended since the last call, if the run is observed and any have."""
        if not (ended := self._journeys.ended):
            return None
        self._journeys.ended = []
        return self._ledger.finished(ended)

    def close(self) -> None:
        """Free the blocks of tasks now. The rest refers to itself, and waits for the collector."""
        self._steps.close()
        self._inbox.batch = None
        self._ledger.clear()

    # The timeline

    def _timeline(self) -> ProcessGenerator:
        env, time, journeys, slots = self._env, self._time, self._journeys, self._slots
        inbox, clock = self._inbox, Clock(env, ARRIVALS)
        decisions = inbox.decisions(self.workload, partial(self._settle, final=False))
        due_slot, due_s, end = next(decisions, _NO_MORE)
        slot, now = 0, 0.0
        drift_s = 0.0  # how much longer than usual the slots so far have lasted
        yield clock.at(now)
        while slot < self.workload.slots or due_slot != _NO_MORE[0] or self._unfinished():
            self._open(slot, now)
            if due_slot == slot and due_s == AT_START:
                inbox.offer(end, now)
                due_slot, due_s, end = next(decisions, _NO_MORE)
            elif inbox.deferred:
                inbox.offer(inbox.arrived, now)
            while due_slot == slot:
                yield clock.at(due_s)
                self._moment.now_s = due_s
                inbox.offer(end, due_s)
                due_slot, due_s, end = next(decisions, _NO_MORE)

            slot += 1
            now = time.start_of(slot) + drift_s
            yield clock.at(now)
            if not time.carry_over and (journeys.offloaded or journeys.on_devices):
                drained = env.event()
                journeys.on_idle = partial(self._drained, drained)
                yield drained
                now = self._moment.now_s
                drift_s = now - time.start_of(slot)
            slots.close(now)

            if due_slot > slot and (quiet_until := self._quiet_until(due_slot, drift_s)) > slot:
                slots.skip(slot, quiet_until, drift_s)
                slot, now = quiet_until, time.start_of(quiet_until) + drift_s
                yield clock.at(now)
        slots.close_run()
        self._settle(final=True)
        self._over = True

    def _open(self, slot: int, now: float) -> None:
        self._moment.slot, self._moment.now_s = slot, now
        end_s = self._time.start_of(slot + 1) if self._time.carry_over else math.inf
        self._outages.recover(slot, now, end_s)
        self._slots.open(slot, now)
        self._outages.draw(now)
        if self._inbox.queues:
            parts = (*self._journeys.offloaded.values(), *self._journeys.on_devices.values())
            self._inbox.queues.rescore(parts, list(self._inbox.deferred), now)

    def _drained(self, event: simpy.Event, now: float) -> None:
        self._journeys.on_idle = None
        self._moment.now_s = now
        self._agenda.wake(event, now)

    def _quiet_until(self, due_slot: int, drift_s: float) -> int:
        """The first slot in which something may happen that its start must be there for."""
        journeys, slots = self._journeys, self.workload.slots
        next_s = self._outages.next_change_s
        if self._moment.slot + 1 >= slots and due_slot == _NO_MORE[0]:
            if not self._unfinished():
                return 0
            next_s = min(next_s, self._agenda.next_s)
            soonest_s = self._moment.now_s if self._inbox.deferred else self._agenda.next_s
            self._require_an_end(soonest_s - drift_s)
        elif self._moment.slot + 1 < slots:
            due_slot = min(due_slot, slots)
        if journeys.offloaded or self._inbox.deferred or self._outages.recent:
            return 0
        if self._inbox.queues and journeys.on_devices:
            return 0
        change_slot = int(self._time.slot_at(next_s - drift_s))
        return min(due_slot, change_slot, *self._outages.recoveries)

    def _require_an_end(self, next_end_s: float) -> None:
        if next_end_s > self._time.start_of(self.workload.slots + limits.DRAIN_SLOTS):
            raise InputError(
                f"{self._unfinished():,} tasks would not end within the limit of "
                f"{limits.DRAIN_SLOTS:,} slots after the last one. Check the units of their "
                "size and cycles, raise time.slot, or set tasks.drop_late = true."
            )

    def _unfinished(self) -> int:
        return (
            len(self._journeys.offloaded)
            + len(self._journeys.on_devices)
            + len(self._inbox.deferred)
        )

    def _settle(self, *, final: bool) -> None:
        """Move the tasks that have ended, in order of id, from the ledger to the trace."""
        ledger = self._ledger
        limits.require_at_most(
            limits.UNFINISHED_TASKS,
            self._unfinished(),
            "unfinished tasks",
            "Queues grow without bound: lower the load, or set tasks.drop_late = true.",
        )
        end = ledger.first_unfinished()
        if not final:
            end = min([end, *(self._journeys.ended or ())])
        # All events before the arrival of the first task that stays are known by now.
        known_s = math.inf if final else self._moment.now_s
        if end < self._inbox.arrived:
            known_s = min(known_s, ledger.arrival_s(end))
        self.recorder.take(ledger.finished(range(ledger.settled, end)), known_s)
        ledger.settled = end
        if self.on_progress:
            self.on_progress(min(self._moment.slot, self.workload.slots), self.workload.slots)
