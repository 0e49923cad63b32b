"""One run: puts the engine together for a scenario, and steps it."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import simpy
from simpy.events import ProcessGenerator

from .._plumbing import limits
from .._plumbing.arrays import Columns
from ..api.scheduler import Scheduler
from ..api.system import SystemView
from ..api.tasks import Tasks
from ..scenario import Scenario
from ..scenario.demand import Priorities
from ..scenario.topology import Graph
from ..trace.codes import NONE
from ..trace.finished import Finished
from ..trace.recorder import Recorder, Sink
from ..trace.summary import Uptime
from ..trace.task_columns import formulas
from ..world import failures
from ..world.cells import Cells
from ..world.plant import Plant
from ..world.radio import Radio
from ..world.streams import Streams
from ..world.workload import create_workload
from . import disturbances, processes
from .arrivals import Arrivals
from .clock import TIMELINE, Clock, ProcessFailure
from .core.agenda import Agenda
from .core.census import Census
from .core.log import EventLog
from .core.outages import Outages
from .core.rows import Rows, StageRows, rows_of
from .core.task import Task
from .decider import Decider
from .device_positions import DevicePositions
from .dispatcher import Dispatcher
from .feasibility import Feasibility
from .hardware import Hardware, sharing_exponents
from .interruptions import Interruptions
from .meters import MeterBook
from .orders import Orders
from .priorities import FeedbackQueues, InitialPriorities
from .roaming import Roaming
from .slots import SlotBook
from .task_rules import rules_of
from .timeline import Timeline
from .window import TaskWindow


class Simulation:
    """Call `run` with a scheduler, or else `next_batch` and `place` in turn until the end.

    If it is `observed`, the tasks that end are kept until `take_finished` is called.
    """

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        sink: Sink,
        graph: Graph | None = None,
        *,
        observed: bool = False,
        progress: Callable[[int, int], None] | None = None,
    ) -> None:
        self.scenario, self._progress = scenario, progress
        self._processes = scenario.process_functions()
        self.streams = streams = Streams(seed)
        self.plant = plant = Plant(scenario, seed, graph)
        self.workload = workload = create_workload(scenario, plant, streams)
        if not self._processes:
            workload.require_arrivals()
        self.cells = cells = Cells(plant)
        has_downlinks = workload.has_sized_results or bool(self._processes)
        self.radio = Radio(scenario, plant, cells, streams, has_downlinks)
        self.rules = rules = rules_of(scenario, plant, cells, workload)
        self.recorder = Recorder(scenario, plant, workload, sink)
        self._formulas = formulas(scenario, plant)

        self._agenda = agenda = Agenda()
        self.clock = Clock(agenda)
        log = EventLog(self.recorder.take_events) if sink.trace == "events" else None
        down: set[int] = set()
        self.roaming = Roaming(self.radio, down, bool(plant.radio.reattach_range))
        hardware = Hardware(scenario, plant, cells, workload, agenda, log, self.roaming)
        self.network = network = hardware.network
        self.feasibility = Feasibility(scenario, plant, network, self.radio.moves)
        self.feasibility.require(workload, rules)
        gateways, among = np.unique(plant.gateway, return_inverse=True)
        # These follow the devices that processes move.
        self.device_home = np.array([network.home_of(node) for node in gateways.tolist()])[among]
        exponents = cache(partial(sharing_exponents, scenario))
        where = DevicePositions(scenario, plant, agenda, self.roaming.moved)
        self.system = SystemView(
            scenario, plant, cells, workload, rules, network, self.device_home, exponents, where
        )
        self.census = census = Census(agenda, observed)
        self.outages = outages = Outages(network, census, down, hardware.batteries.emptied)

        stage_rows = StageRows(self.recorder.take_stages) if sink.has("stages") else None
        to_look_up = limits.TASKS_TO_LOOK_UP if self._processes else 0
        self.window = TaskWindow(
            census, self._record, stage_rows, to_look_up, 64 + 2 * int(workload.expected_tasks)
        )
        initial = InitialPriorities((scenario.priorities or Priorities()).weights)
        self.arrivals = Arrivals(
            self.blocks(),
            workload.extras,
            network,
            census,
            rules,
            self.window,
            initial,
            scenario.time.warmup_slots,
        )
        queues = None
        if scenario.priorities:
            queues = FeedbackQueues(scenario.priorities, network, census, scenario.time.slot)
        cloud = NONE if plant.cloud is None else plant.cloud
        self._dispatcher = Dispatcher(
            scenario, network, census, cloud, self.roaming, queues, workload.stage_names
        )

        time, slots, settings = scenario.time, self.workload.slots, scenario.interruptions
        tolerances = None
        if settings.sensitivity:
            tolerances = failures.Tolerances(settings.sensitivity, plant.servers, streams)
        rows = self.recorder.server_rows
        self._meters = MeterBook(plant, network)
        self._book = SlotBook(time, slots, plant.servers, network, outages, rows, self._meters)
        self._timeline = Timeline(
            time,
            slots,
            self.clock,
            agenda,
            census,
            self.window,
            self.arrivals,
            self._dispatcher,
            outages,
            Interruptions(
                network, outages, hardware.overloads, tolerances, settings.duration_slots
            ),
            queues,
            self._book,
        )
        self._changes = failures.changes(scenario, plant, streams)
        self._own_processes: list[simpy.Process] = []

    def run(self, scheduler: Scheduler, name: str) -> None:
        """Simulate to the end, with `scheduler` making every decision."""
        rng = self.streams.rng("scheduler")
        decider = Decider(scheduler, name, self.system, self.census, self.as_finished, rng)
        self._dispatcher.suit(scheduler, name)
        self._start(decider)
        while not self._timeline.is_over:
            self._step()
        self._close_books()
        decider.report_ended()

    def next_batch(self, one_at_a_time: bool = False) -> Tasks | None:
        """Run until tasks need a decision, and return them. None once the system has drained."""
        if not self._own_processes:
            self._dispatcher.one_at_a_time = one_at_a_time
            self._start(None)
        while self._dispatcher.batch is None and not self._timeline.is_over:
            self._step()
            if self._timeline.is_over:
                self._close_books()
        return self._dispatcher.batch

    def place(self, orders: Orders) -> None:
        """Carry out the decision on the batch at hand."""
        self._dispatcher.place(orders, self._agenda.now)

    def take_finished(self) -> Finished | None:
        """The tasks that have ended since the last call, if the run is observed and any have."""
        ended, self.census.ended = self.census.ended, []
        return self.as_finished(ended) if ended else None

    def as_finished(self, tasks: list[Task]) -> Finished:
        return Finished(self._formulas, rows_of(tasks).column)

    def blocks(self) -> Iterator[Columns]:
        """The workload's tasks, with their channels."""
        sinks = np.array([rules.sink for rules in self.rules]) - self.plant.first_device
        for block in self.workload.blocks():
            if sinks.max() >= 0:
                sink = sinks[block["task_class"]]
                block["sink"] = np.where(sink >= 0, sink, block["device"])
            self.radio.attach(block)
            yield block

    def close(self) -> None:
        """Free the tasks now. The rest refers to itself, and waits for the collector."""
        self.window.clear()
        self.arrivals.stop()

    def _start(self, decider: Decider | None) -> None:
        clock, cloud = self.clock, self.scenario.cloud
        self.arrivals.start()
        own = [disturbances.follow_outages(clock, self._changes, self.outages)]
        if cloud and cloud.rate_changes_every:
            rng, cables = self.streams.rng("cloud.changes"), self.plant.cables.to_cloud
            own.append(disturbances.vary_cloud_rate(clock, cloud, cables, self.network, rng))
        self._own_processes = [*map(clock.process, (*own, self._follow_timeline(decider)))]
        self._started = processes.start(self, self._processes)

    def _follow_timeline(self, decider: Decider | None) -> ProcessGenerator:
        """The SimPy process of the arrivals and the traffic."""
        clock, timeline = self.clock, self._timeline
        while not timeline.is_over:
            yield clock.at(clock.now, TIMELINE)
            timeline.advance(decider)

    def _step(self) -> None:
        try:
            return self.clock.step()
        except ProcessFailure as failure:
            event, error = failure.event, failure.error
        if event in self._own_processes or not isinstance(error, Exception | SystemExit):
            raise error
        name = processes.name_of(event)
        raise processes.blame(name, error, self._agenda.now) from error

    def _record(self, rows: Rows) -> None:
        self.recorder.take_tasks(Finished(self._formulas, rows.column))
        if self._progress:
            self._progress(min(self._agenda.slot, self.workload.slots), self.workload.slots)

    def _close_books(self) -> None:
        self.window.close()
        if self.network.log is not None:
            self.network.log.flush()
        book = self._book
        self.recorder.close(
            Uptime(
                book.measured_s,
                book.servers_down_s,
                book.network_down_s,
                book.links_down_s,
                book.down_slots,
                book.interruptions,
                self.outages.empty_batteries,
                self.arrivals.unmade,
            ),
            self._meters.usage,
        )
        self._dispatcher.unused_settings.warn()
        processes.stop(self._started, self._agenda.now)
