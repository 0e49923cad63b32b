"""How long a task would take in each place, going by the work that is already there."""

import math
from typing import Final, NamedTuple, final

from mypy_extensions import i64

from .._plumbing.arrays import Bools, Floats
from .._plumbing.stopping import heed_signals
from ..engine.core.edge import Edge
from ..engine.core.network import Network
from ..engine.core.router import Route
from ..engine.core.stage import Stage
from ..engine.core.task import Task
from ..trace.codes import NONE
from .forecast import Forecast, Limits, cycles_on
from .placement import CLOUD, DEFER, ON_DEVICE
from .routes import Routes
from .tasks import Tasks


class Estimate(NamedTuple):
    """Each task's delay on each server, on its device and in the cloud. Infinite if it can't go."""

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
    the least that it could take. A task goes by its index in the batch, and a place is a server's
    index, ON_DEVICE or CLOUD.
    """

    def __init__(
        self, tasks: Tasks, network: Network, routes: Routes, limits: Limits, cloud: i64
    ) -> None:
        super().__init__(network)
        self._tasks: Final = tasks._tasks
        self._routes: Final = routes
        self._limits: Final = limits
        self._cloud: Final = cloud

    def delay_s(
        self, index: i64, place: i64, on_device: float = 0.0, in_cloud: float = 0.0
    ) -> float:
        """The task's delay if it went to `place` now. Infinite if it can't or may not.

        The two fractions split it, as in a `Placement`.
        """
        task, end_s = self._tasks[index], 0.0
        on_device, on_server, in_cloud = shares_of(place, on_device, in_cloud)
        if on_device:
            end_s = self._on_device(task, on_device)
        if on_server or in_cloud:
            at_s = 0.0  # a stage fetches its inputs itself
            if not isinstance(task, Stage):
                at_s = self._sent(task, task.size_bits * (1 - on_device), self._network.agenda.now)
            if on_server:
                node = self._node_of(task, place)
                end_s = max(end_s, self._offloaded(task, on_server, node, at_s, math.inf))
            if in_cloud:
                end_s = max(end_s, self._offloaded(task, in_cloud, self._cloud, at_s, math.inf))
        return end_s - task.arrival_s

    def fetch_s(self, index: i64, place: i64) -> float:
        """The time that the task's data, or a stage's existing inputs, would take to `place`."""
        task, now = self._tasks[index], self._network.agenda.now
        node = self._node_of(task, place)
        if node == NONE:
            return math.inf
        if isinstance(task, Stage):
            return self._fetched(task, node) - now
        return self._moved(task, task.node.index, node, task.size_bits, now) - now

    def return_s(self, index: i64, place: i64) -> float:
        """The time from the end of its computation at `place` to the end of its whole task."""
        task, now = self._tasks[index], self._network.agenda.now
        node = self._node_of(task, place)
        return math.inf if node == NONE else self._ended(task, 1.0, node, now) - now

    def transfer_s(self, index: i64, start: i64, end: i64, bits: float) -> float:
        """The time that `bits` would take between two places, if they set out now."""
        task, now = self._tasks[index], self._network.agenda.now
        nodes = self._node_of(task, start), self._node_of(task, end)
        if nodes[0] == NONE or nodes[1] == NONE:
            return math.inf
        return self._moved(task, nodes[0], nodes[1], bits, now) - now

    def origin(self, index: i64) -> i64:
        """The node at which the task's data gets onto the wires: for a stage, its largest input."""
        task = self._tasks[index]
        return self._origin_of(task)[0] if isinstance(task, Stage) else task.gateway

    def soonest(self, index: i64, nearest: i64) -> i64:
        """Where the task would end first: its device, the cloud, or one of its `nearest` servers.

        Only servers that it may use count. A tie goes to the device, and then to the nearer server.
        """
        task, network, limits = self._tasks[index], self._network, self._limits
        best_s = self._on_device(task, 1.0)
        best: i64 = ON_DEVICE if best_s < math.inf else DEFER
        origin, bits = task.gateway, task.size_bits
        if isinstance(task, Stage):
            origin, bits = self._origin_of(task)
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
        hop_s = bits * limits.seconds_per_bit + limits.latency_s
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
        """Count the task at `place` in all later estimates. Its result isn't counted."""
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
        sent = 0.0
        if on_device:
            self._book_part(task, on_device, task.node.index, sign)
        if on_server:
            sent += self._book_part(task, on_server, self._node_of(task, place), sign)
        if in_cloud:
            sent += self._book_part(task, in_cloud, self._cloud, sign)
        if sent:
            self._add_upload(task, task.size_bits * sent, sign)

    def _book_part(self, task: Task, share: float, node: i64, sign: i64) -> float:
        """Returns the share of a plain task that this takes up from its device."""
        device, sent = task.node.index, 0.0
        if isinstance(task, Stage):
            for edge in task.inputs:
                if edge.holder != NONE and edge.holder != node:
                    if edge.holder == device:
                        self._add_upload(task, edge.bits, sign)
                    self._add_route(task.route_between(edge.holder, node), edge.bits, sign)
        elif node != device:
            route = self._route(task, node)
            if route is None:
                node = device
            else:
                sent = share
                self._add_route(route, task.size_bits * share, sign)
        processor = self._network.processor(node)
        self._add(processor.resource, float(sign) * share * cycles_on(processor, task), sign)
        return sent

    # Each of these returns the time at which the task, or that `share` of it, is through.

    def _on_device(self, task: Task, share: float) -> float:
        if not task.can_stay():
            return math.inf
        node, at_s = task.node.index, self._network.agenda.now
        if isinstance(task, Stage):
            at_s = self._fetched(task, node)
        end_s = self._computed(task, share, node, at_s)
        if self.clock < 1:
            own_hz = self.clock * self._network.processor(node).resource.cap
            end_s = max(end_s, at_s + share * task.cycles / own_hz)
        return self._ended(task, share, node, end_s)

    def _computed(self, task: Task, share: float, node: i64, at_s: float) -> float:
        processor = self._network.processor(node)
        return self._on_cpu(processor, share * cycles_on(processor, task), at_s)

    def _uploaded(self, task: Task) -> float:
        """Of a stage's inputs only the largest counts here, and only if it is on the device."""
        now = self._network.agenda.now
        if not isinstance(task, Stage):
            return self._sent(task, task.size_bits, now)
        edge = self._largest_input(task)
        if edge is None or edge.holder != task.node.index:
            return now
        return self._sent(task, edge.bits, now)

    def _offloaded(
        self, task: Task, share: float, node: i64, at_s: float, to_beat_s: float
    ) -> float:
        if isinstance(task, Stage):
            if node == NONE or not (task.may_run_on(node) and task.reaches(node)):
                return math.inf
            at_s = self._fetched(task, node)
        else:
            route = self._route(task, node)
            if route is None:
                return math.inf
            for link in route.links:
                at_s = self._across(link, task.size_bits * share, at_s)
                if at_s >= to_beat_s:
                    return math.inf
        at_s = self._computed(task, share, node, at_s)
        return self._ended(task, share, node, at_s) if at_s < to_beat_s else math.inf

    def _least_computed_s(self, server: i64, task: Task, at_s: float) -> float:
        """A stage's inputs come so soon that the present work there is nearly all that counts."""
        if isinstance(task, Stage):
            return self._computed(task, 1.0, server, at_s)
        return at_s + self._least_on_cpu_s(server, task)

    def _ended(self, task: Task, share: float, node: i64, computed_s: float) -> float:
        if isinstance(task, Stage) and task.outputs:
            return self._continued(task, node, computed_s)
        return self._returned(task, share, node, computed_s)

    # Stages

    def _fetched(self, stage: Stage, node: i64) -> float:
        now = last_s = self._network.agenda.now
        for edge in stage.inputs:
            if edge.holder != NONE:
                last_s = max(last_s, self._moved(stage, edge.holder, node, edge.bits, now))
        return last_s

    def _continued(self, stage: Stage, node: i64, at_s: float) -> float:
        """Along the longest path. The next stage stays at `node`, or moves to its best place."""
        edge, limits, network = stage.heaviest, self._limits, self._network
        assert edge is not None
        after, device = edge.consumer, stage.node.index
        rest_s = after.cycles_after / self._fastest_hz(after)
        end_s = self._run_at(after, node, at_s)
        server_hz = limits.cpu_per_task_hz[after.rules.kind]
        if server_hz:
            if node < network.servers:
                there_s = at_s + edge.bits * limits.seconds_per_bit + limits.latency_s
            else:
                there_s = self._moved(stage, node, stage.home, edge.bits, at_s)
            if there_s + after.cycles / server_hz < end_s:
                end_s = there_s + after.cycles / server_hz
        else:
            for other in (device, self._cloud):
                if other != NONE and other != node:
                    there_s = self._moved(stage, node, other, edge.bits, at_s)
                    end_s = min(end_s, self._run_at(after, other, there_s))
        # A way that is down now may be back by then, and mustn't keep this stage from its places.
        return (end_s if end_s < math.inf else at_s + stage.deadline_s) + rest_s

    def _run_at(self, stage: Stage, node: i64, at_s: float) -> float:
        if not (stage.may_stay() if node == stage.node.index else stage.may_run_on(node)):
            return math.inf
        processor = self._network.processor(node)
        return at_s + cycles_on(processor, stage) / processor.resource.cap

    def _fastest_hz(self, stage: Stage) -> float:
        """Of all places that it may use."""
        fastest_hz, network = self._limits.cpu_per_task_hz[stage.rules.kind], self._network
        if stage.may_stay():
            fastest_hz = max(fastest_hz, network.processor(stage.node.index).resource.cap)
        if self._cloud != NONE and stage.may_run_on(self._cloud):
            fastest_hz = max(fastest_hz, network.processor(self._cloud).resource.cap)
        return fastest_hz if fastest_hz else math.inf

    def _least_after_s(self, task: Task) -> float:
        """The least time that the stages after it need."""
        if isinstance(task, Stage) and (edge := task.heaviest) is not None:
            return task.cycles_after / self._fastest_hz(edge.consumer)
        return 0.0

    def _origin_of(self, stage: Stage) -> tuple[i64, float]:
        """The relaying node that its largest input is on or has to pass, and that input's bits."""
        edge = self._largest_input(stage)
        if edge is None:
            return stage.gateway, 0.0
        return stage.gateway if edge.holder == stage.node.index else edge.holder, edge.bits

    def _largest_input(self, stage: Stage) -> Edge | None:
        """Of those that exist outside the cloud."""
        largest: Edge | None = None
        for edge in stage.inputs:
            is_on_site = edge.holder != NONE and edge.holder != self._cloud
            if is_on_site and (largest is None or edge.bits > largest.bits):
                largest = edge
        return largest

    def _soonest_of_all(self, index: i64, best: i64, best_s: float) -> i64:
        task, now = self._tasks[index], self._network.agenda.now
        for host in range(len(task.rules.hosts)):
            end_s = self._offloaded(task, 1.0, host, now, best_s)
            if end_s < best_s:
                best, best_s = CLOUD if host == self._cloud else host, end_s
        return best

    def _route(self, task: Task, node: i64) -> Route | None:
        return task.route_to(node) if node != NONE and task.may_run_on(node) else None

    def _node_of(self, task: Task, place: i64) -> i64:
        if place == ON_DEVICE:
            return task.node.index
        if place != CLOUD and not 0 <= place < self._network.servers:
            raise IndexError(f"{place} is neither a server's index, ON_DEVICE nor CLOUD.")
        return self._cloud if place == CLOUD else place


def shares_of(place: i64, on_device: float, in_cloud: float) -> tuple[float, float, float]:
    """A task's on its device, on a server and in the cloud. What the two leave goes to `place`."""
    rest = 1 - on_device - in_cloud
    if rest < 1e-9:
        return on_device, 0.0, in_cloud
    if place == ON_DEVICE:
        return on_device + rest, 0.0, in_cloud
    return (on_device, 0.0, in_cloud + rest) if place == CLOUD else (on_device, rest, in_cloud)
