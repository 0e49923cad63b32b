"""How long a task would take in each place, going by the work that is already there."""

import math
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from .._plumbing.arrays import Bools, Floats
from .._plumbing.stopping import heed_signals
from ..engine.core.edge import Edge
from ..engine.core.network import Network
from ..engine.core.stage import Stage
from ..engine.core.task import Task
from ..trace.codes import NONE
from .bookings import Bookings
from .forecast import Forecast, Limits, shares_of
from .placement import CLOUD, DEFER, ON_DEVICE
from .routes import Routes
from .tasks import Tasks


class Estimate(NamedTuple):
    """Each task's delay in seconds on each server, on its device and in the cloud.

    `server_s` is indexed `[task, server]`. A delay is infinite where the task can't or may not go.
    """

    server_s: Floats
    device_s: Floats
    cloud_s: Floats


class Allowed(NamedTuple):
    """Whether each task can and may go to each server, stay on its device, and go to the cloud."""

    server: Bools
    device: Bools
    cloud: Bools


@final
class Plan(Forecast):
    """Estimates delays during one decision, and counts the choices that are added to it.

    A delay is the time that the task has waited, and then its data's way, its computation and its
    result's way, each beside the work that is left there. It is exact on an idle system, and
    foresees neither later arrivals nor outages. For a stage, what remains of its task is added at
    the least that it could take.

    `system.plan(tasks)` makes one, which holds until that batch is placed. A task goes by its index
    in the batch. A place is a server's index, ON_DEVICE or CLOUD, and any other raises IndexError.
    Times are in seconds, and are infinite where there is no way.
    """

    def __init__(
        self,
        tasks: Tasks,
        network: Network,
        routes: Routes,
        limits: Limits,
        cloud: i64,
        exponents: tuple[float, float] = (0.0, 0.0),
    ) -> None:
        super().__init__(network, limits, cloud, exponents)
        self._tasks: Final = tasks._tasks
        self._routes: Final = routes

    def delay_s(
        self, index: i64, place: i64, on_device: float = 0.0, in_cloud: float = 0.0
    ) -> float:
        """Return the task's delay if it went to `place` now, or infinity if it can't or may not.

        The two fractions split it, as in a `Placement`.
        """
        return self._delay_s(self._tasks[index], place, on_device, in_cloud)

    def fetch_s(self, index: i64, place: i64) -> float:
        """Return the time that the task's data, or a stage's existing inputs, take to `place`."""
        task, now = self._tasks[index], self._network.agenda.now
        node = self._node_of(task, place)
        if node == NONE:
            return math.inf
        if isinstance(task, Stage):
            return self._fetched(task, node) - now
        return self._moved(task, task.node.index, node, task.size_bits, now) - now

    def return_s(self, index: i64, place: i64) -> float:
        """Return the time from the end of its computation at `place` to its whole task's end."""
        task, now = self._tasks[index], self._network.agenda.now
        node = self._node_of(task, place)
        return math.inf if node == NONE else self._ended(task, 1.0, node, now) - now

    def transfer_s(self, index: i64, start: i64, end: i64, bits: float) -> float:
        """Return the time that `bits` would take between two places, if they set out now."""
        task, now = self._tasks[index], self._network.agenda.now
        nodes = self._node_of(task, start), self._node_of(task, end)
        if nodes[0] == NONE or nodes[1] == NONE:
            return math.inf
        return self._moved(task, nodes[0], nodes[1], bits, now) - now

    def least_hop_s(self, bits: float) -> float:
        """Return a time that no transfer of `bits` between two nodes of the site can beat.

        It needs no route, so a search can pass over places before it looks for their routes.
        """
        limits = self._limits
        return bits * limits.seconds_per_bit + limits.latency_s if bits else limits.latency_s

    def origin(self, index: i64, skip_device: bool = False, skip_cloud: bool = True) -> i64:
        """Return the index in `system.node_names` at which the task's data gets onto the wires.

        That is its gateway, unless it is a stage whose largest input lies on another node. The two
        flags leave out the inputs that lie on its device, and those in the cloud.
        """
        task = self._tasks[index]
        if not isinstance(task, Stage):
            return task.gateway
        return _origin(task, self._largest_input(task, skip_device, skip_cloud))

    def soonest(self, index: i64, nearest: i64) -> i64:
        """Return where the task would end first: its device, the cloud or a server.

        Only the `nearest` servers that it may use count. A tie goes to the device, and then to the
        nearer server. If the task could end nowhere, the answer is DEFER.
        """
        task, network, limits = self._tasks[index], self._network, self._limits
        best_s = self._on_device(task, 1.0)
        best: i64 = ON_DEVICE if best_s < math.inf else DEFER
        origin, bits = task.gateway, task.size_bits
        if isinstance(task, Stage):
            largest = self._largest_input(task)
            origin, bits = _origin(task, largest), 0.0 if largest is None else largest.bits
            if not network.router.up[origin]:
                return self._soonest_of_all(index, best, best_s)
        elif not task.can_send():
            return best
        uploaded_s, first = self._uploaded(task), network.home_of(origin)
        end_s = self._offloaded(task, 1.0, first, uploaded_s, best_s)
        if end_s < best_s:
            best, best_s = first, end_s
        # No server that is a hop further can do better than this, so the search soon stops.
        fastest_hz = limits.cpu_per_task_hz[task.rules.kind]
        after_s = self._least_after_s(task)
        at_best_s = uploaded_s + after_s + task.cycles / fastest_hz if fastest_hz else math.inf
        hop_s = self.least_hop_s(bits)
        if self._least_end_s(task, at_best_s + hop_s) < best_s:
            around = self._routes.neighbourhood(origin)
            others = nearest - (1 if task.may_run_on(first) else 0)
            for rank in range(1, network.servers):
                server = around.server(rank) if others else NONE
                if server == NONE:
                    break
                travel_s = hop_s * around.fewest_hops(rank)
                if self._least_end_s(task, at_best_s + travel_s) >= best_s:
                    break
                if not task.may_run_on(server):
                    continue
                others -= 1
                computed_s = self._least_computed_s(server, task, uploaded_s + travel_s) + after_s
                if self._least_end_s(task, computed_s) >= best_s:
                    continue  # before the route is looked for, which costs far more
                end_s = self._offloaded(task, 1.0, server, uploaded_s, best_s)
                if end_s < best_s:
                    best, best_s = server, end_s
        if self._offloaded(task, 1.0, self._cloud, uploaded_s, best_s) < best_s:
            return CLOUD
        return best

    def add(self, index: i64, place: i64, on_device: float = 0.0, in_cloud: float = 0.0) -> None:
        """Count the task at `place` in all later estimates, but not its result. DEFER adds none."""
        if index % 1024 == 1023:
            heed_signals()
        self._book(self._tasks[index], place, on_device, in_cloud, 1)

    def remove(self, index: i64, place: i64, on_device: float = 0.0, in_cloud: float = 0.0) -> None:
        """Take back an `add` with the same arguments."""
        self._book(self._tasks[index], place, on_device, in_cloud, -1)

    def _book(self, task: Task, place: i64, on_device: float, in_cloud: float, sign: i64) -> None:
        if place == DEFER:
            return
        on_device, on_server, in_cloud = shares_of(place, on_device, in_cloud)
        if self._bookings is None:
            self._bookings = Bookings()
        bookings, sent = self._bookings, 0.0
        if on_device:
            bookings.add_part(task, on_device, task.node.index, sign)
        if on_server:
            sent += bookings.add_part(task, on_server, self._node_of(task, place), sign)
        if in_cloud:
            sent += bookings.add_part(task, in_cloud, self._cloud, sign)
        if sent:
            bookings.add_upload(task, task.size_bits * sent, sign)

    # The bounds by which `soonest` passes over servers

    def _uploaded(self, task: Task) -> float:
        """Of a stage's inputs only the largest counts here, and only if it is on the device."""
        now = self._network.agenda.now
        if not isinstance(task, Stage):
            return self._sent(task, task.size_bits, now)
        edge = self._largest_input(task)
        if edge is None or edge.holder != task.node.index:
            return now
        return self._sent(task, edge.bits, now)

    def _least_computed_s(self, server: i64, task: Task, at_s: float) -> float:
        """A stage's inputs come so soon that the present work there is nearly all that counts."""
        if isinstance(task, Stage):
            return self._computed(task, 1.0, server, at_s)
        return at_s + self._least_on_cpu_s(server, task)

    def _least_after_s(self, task: Task) -> float:
        """The least time that the stages after it need."""
        if isinstance(task, Stage) and (edge := task.heaviest) is not None:
            return task.cycles_after / self._fastest_hz(edge.consumer)
        return 0.0

    def _largest_input(
        self, stage: Stage, skip_device: bool = False, skip_cloud: bool = True
    ) -> Edge | None:
        """Of those that exist."""
        device, cloud = (
            stage.node.index if skip_device else NONE,
            self._cloud if skip_cloud else NONE,
        )
        largest: Edge | None = None
        for edge in stage.inputs:
            counts = edge.holder != NONE and edge.holder != device and edge.holder != cloud
            if counts and (largest is None or edge.bits > largest.bits):
                largest = edge
        return largest

    def _soonest_of_all(self, index: i64, best: i64, best_s: float) -> i64:
        task, now = self._tasks[index], self._network.agenda.now
        for host in range(len(task.rules.hosts)):
            end_s = self._offloaded(task, 1.0, host, now, best_s)
            if end_s < best_s:
                best, best_s = CLOUD if host == self._cloud else host, end_s
        return best


def _origin(stage: Stage, edge: Edge | None) -> i64:
    """The node that an input is on, or the gateway that it has to pass."""
    return stage.gateway if edge is None or edge.holder == stage.node.index else edge.holder
