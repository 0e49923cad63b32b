"""What a plan for one batch would cost, estimated from the public view without simulating it.

Parts that share a resource are taken to overlap for as long as they last, which is exact for
reserved shares without caps on unequal weights. So this prices the tasks of a batch together, each
beside the final choices of all others, which `forecast` can't: it times one more task. Its formulas
are those of `desim.model`, for whole arrays of splits at once.

Arrays have a row for each kind of resource and a column for each task, and fractions a row for each
of device, server and cloud.
"""

from typing import Any, NamedTuple

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .. import model
from .._plumbing.arrays import Floats, Ints
from . import placement
from .access import Access
from .system import SystemView
from .tasks import Tasks

DEVICE, CELL, WIRE, SERVER, LINE, CLOUD = range(6)
_CARRIES = np.array([[1, 0, 0], [0, 1, 1], [0, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]], dtype=float)


class Use(NamedTuple):
    """A part takes the longer of `pace` x the total weight on its resource, and `least_s`."""

    weight: Floats
    pace: Floats
    least_s: Floats


class PlanPrice:
    """The expected cost of one batch's plan, with its risk of interruptions.

    Task i puts the three `fractions[:, i]` on its device, on `servers[i]` and in the cloud. The
    plan isn't checked, and `move` changes `fractions` in place. Costs are in the objective's units,
    and `restart[i]` is that of running task i alone on its device.
    """

    def __init__(self, tasks: Tasks, system: SystemView, servers: Ints, fractions: Floats) -> None:
        scenario = system.scenario
        self.servers, self.fractions = servers, fractions
        self._interruptions, self._prices = scenario.interruptions, scenario.objective.prices
        self._priority, self._id = tasks.priority, tasks.id
        self._left_s = tasks.arrival_s + tasks.deadline_s - system.now_s
        shared, on_servers = system.sharing_exponents
        self._exponents = np.array([0, shared, 0, on_servers, 0, shared])[:, None]
        access = Access(tasks, system)
        self._describe_resources(tasks, system, access)
        self._describe_results(tasks, system)

        device_hz = self._capacity[DEVICE]
        self._compute_j = model.compute_energy_j(
            system.kappa[tasks.device], device_hz, tasks.cycles
        )
        self._power_w = np.asarray(access.power_w)
        self.restart = model.task_cost(
            0, 0, tasks.cycles / device_hz, self._compute_j, self._prices
        )
        self._enter_earlier_work(tasks, system, access)
        self._use = self._use_of(slice(None), fractions)
        np.add.at(self._weights, self._resource, self._use.weight)
        np.add.at(self._paces, self._resource, self._use.pace)
        np.add.at(self._exposure.T, servers, self._exposed(slice(None), fractions).T)

    def price(self, task: int, options: Floats, group: Ints, outage_cost: float) -> Floats:
        """Return the batch's cost, up to a constant, if `task` took each column of `options`.

        Its effect on the tasks of `group` is exact, and that on all other work is plain delay.
        `outage_cost` is what later slots would lose if its server were interrupted.
        """
        one = slice(task, task + 1)
        weight, pace, least_s = self._use_of(one, options)
        resource, added = self._resource[:, task], weight - self._use.weight[:, one]
        own_s = np.maximum(least_s, pace * (self._weights[resource, None] + added))
        cost: Floats = self._cost(one, own_s[:, None], options[:, None])[0]
        cost += self._cost_to_others(one, added, group[group != task])
        if self._interruptions.sensitivity:
            exposure = self._exposure[:, self.servers[one]] + self._exposed(one, options)
            exposure -= self._exposed(one, self.fractions[:, one])
            cost += self._chance(one, exposure) * (outage_cost + exposure[2])
        return cost

    def move(self, task: int, fractions: Floats) -> None:
        """Give a task three other fractions, on the same server."""
        one = slice(task, task + 1)
        use = self._use_of(one, fractions[:, None])
        self._weights[self._resource[:, one]] += use.weight - self._use.weight[:, one]
        self._paces[self._resource[:, one]] += use.pace - self._use.pace[:, one]
        change = fractions[:, None], self.fractions[:, one]
        exposed, before = (self._exposed(one, plan) for plan in change)
        self._exposure[:, self.servers[one]] += exposed - before
        self.fractions[:, task] = fractions
        for column, new in zip(self._use, use, strict=True):
            column[:, one] = new

    def harm(self, group: Ints, outage_cost: Floats) -> Floats:
        """Return for each task of `group` how much less all other work would cost without it.

        `outage_cost` has for each server what later slots would lose if it were interrupted.
        """
        absent = np.zeros((len(_CARRIES), 1))
        removed = np.concatenate([-self._use.weight[:, group], absent], axis=1)
        costs = self._cost_to_others(np.append(group, 0), removed, group)
        harm: Floats = costs[-1] - costs[:-1]
        if self._interruptions.sensitivity:
            exposure = self._exposure[:, self.servers[group]]
            without = exposure - self._exposed(group, self.fractions[:, group])
            added_chance = self._chance(group, exposure) - self._chance(group, without)
            harm += added_chance * (outage_cost[self.servers[group]] + without[2])
        return harm

    def _cost_to_others(self, movers: Ints | slice, added: Floats, others: Ints) -> Floats:
        """The cost of `others` and all further work, if `movers` added each column of weights."""
        theirs, resource = self._resource[:, others], self._resource[:, movers]
        pace = self._use.pace[:, others, None]
        affected = pace * (theirs[..., None] == resource[:, None])
        further = self._paces[resource] - affected.sum(axis=1)
        is_other = self._id[others, None] != self._id[movers]  # a task's stages share its cost
        further -= self._use.pace[:, movers] * is_other.all(axis=0)
        seconds = pace * self._weights[theirs, None] + affected * is_other * added[:, None]
        np.maximum(seconds, self._use.least_s[:, others, None], out=seconds)
        costs = self._cost(others, seconds, self.fractions[:, others, None])
        total: Floats = costs.sum(axis=0) + self._prices[1] * (further * added).sum(axis=0)
        return total

    def _cost(self, tasks: Ints | slice, seconds: Floats, fractions: Floats) -> Floats:
        """Each task's cost under each option, from its seconds on each resource."""
        latency_s, on_device_s = (
            self._latency_s[:, tasks, None] * (fractions[1:] > 0),
            seconds[DEVICE],
        )
        if self._return_s is not None:
            fixed_s, scaled_s = self._return_s[:, :, tasks, None]
            back_s = fixed_s * (fractions > 0) + scaled_s * fractions
            latency_s, on_device_s = latency_s + back_s[1:], on_device_s + back_s[0]
        delay_s = model.split_delay_s(
            on_device_s,
            seconds[CELL],
            seconds[WIRE] + seconds[SERVER] + latency_s[0],
            seconds[LINE] + seconds[CLOUD] + latency_s[1],
        )
        on_air_j = model.transmit_energy_j(self._power_w[tasks, None], seconds[CELL])
        energy_j = self._compute_j[tasks, None] * fractions[0] + on_air_j
        late, priority = delay_s > self._left_s[tasks, None], self._priority[tasks, None]
        cost: Floats = model.task_cost(late, priority, delay_s, energy_j, self._prices)
        return cost

    def _chance(self, tasks: Ints | slice, exposure: Floats) -> Floats:
        cpu = self._capacity[SERVER, tasks], self._cap[SERVER, tasks]
        load = model.server_load(self._interruptions.load, *cpu, exposure[0], exposure[1])
        chance: Floats = model.interruption_probability(load, self._interruptions.sensitivity)
        return chance

    def _exposed(self, tasks: Ints | slice, fractions: Floats) -> Floats:
        """What tasks add to their server: a user, its cycles, and the cost of starting again."""
        share = fractions[1]
        return np.array([share > 0, share * self._work[SERVER, tasks], share * self.restart[tasks]])

    def _use_of(self, tasks: slice, fractions: Floats) -> Use:
        return self._use_for(tasks, self._work[:, tasks] * (_CARRIES @ fractions))

    def _use_for(self, tasks: slice, work: Floats) -> Use:
        weight = np.power(work, self._exponents, out=np.zeros_like(work), where=work > 0)
        pace = work / (np.maximum(weight, 1e-100) * self._capacity[:, tasks])
        return Use(weight, pace, work / self._cap[:, tasks])

    def _describe_resources(self, tasks: Tasks, system: SystemView, access: Access) -> None:
        origin, servers = np.asarray(access.origin), self.servers
        bits, cycles, hosts = tasks.size_bits, tasks.cycles, vec[i64](servers.tolist())
        route = np.array(access.wires_to(hosts))
        line, cloud_bps, cloud_latency_s = _ways_to_cloud(tasks, system)
        access_s = [tasks.access_s_at(index) for index in range(len(tasks))]
        device_hz, uplink_bits = np.array([access.device_hz, access.uplink_bits])
        width, channel = np.array([access.bandwidth_hz, access.channel_hz])
        uplink = np.asarray(access.uplink)
        if _radio_is_the_limit(system):
            uplink = tasks.device
            width = np.where(system.is_cabled[tasks.device], width, channel)
        if system.stage_names:  # one whose inputs are all elsewhere has no part in its uplink
            sends = (uplink_bits > 0) | (tasks.stage < 0)
            uplink, access_s = np.where(sends, uplink, -1), (sends * access_s).tolist()
        self._latency_s = np.array([route[1], cloud_latency_s]) + access_s
        lanes = 1.0 if system.scenario.links.contention else np.inf
        cpu = np.array(access.cpus())[:, servers]
        # Which one, all of the task's work on it, its capacity and its cap
        resources: list[Any] = [
            (tasks.device, cycles, device_hz, device_hz),
            (uplink, uplink_bits / tasks.uplink_bps * channel, width, channel),
            (origin * len(system.cpu_hz) + servers, bits * route[0], lanes, 1),
            (servers, np.asarray(access.cycles_on(hosts)), *cpu),
            (line, np.asarray(access.cloud_bits), lanes * cloud_bps, cloud_bps),
            (0, cycles, system.cloud_cpu_hz or 1, system.cloud_cpu_per_task_hz or 1),
        ]
        table = np.empty((4, len(resources), len(tasks)))
        for row, resource in enumerate(resources):
            table[0, row], table[1, row], table[2, row], table[3, row] = resource
        which, self._work, self._capacity, self._cap = table
        keys = which * len(resources) + np.arange(len(resources))[:, None]
        self._resource = np.sort(keys, axis=None).searchsorted(keys)

    def _describe_results(self, tasks: Tasks, system: SystemView) -> None:
        """The way back from each place: the time that any part takes, and that by its share.

        For a stage, that is all that is left of its task.
        """
        self._return_s: Floats | None = None
        if not (system.stage_names or any(map(tasks.returns_at, range(len(tasks))))):
            return
        plan = system.plan(tasks)
        whole_s = np.array(
            [
                [
                    plan.return_s(task, place)
                    for place in (placement.ON_DEVICE, host, placement.CLOUD)
                ]
                for task, host in enumerate(self.servers.tolist())
            ]
        ).T
        whole_s[whole_s == np.inf] = 0
        # A result of some size is taken to meet the latency of the way out.
        out_s = np.concatenate([np.zeros((1, len(tasks))), self._latency_s])
        fixed_s = np.where(tasks.result_bits > 0, np.minimum(whole_s, out_s), whole_s)
        self._return_s = np.array([fixed_s, whole_s - fixed_s])

    def _enter_earlier_work(self, tasks: Tasks, system: SystemView, access: Access) -> None:
        # By resource: the weights that divide it, and the seconds that each further weight adds.
        self._weights, self._paces = np.zeros((2, self._resource.max() + 1))
        placed, backlog = system.active_tasks, system.backlog_cycles
        self._exposure = np.array(
            [placed, backlog, backlog * self.restart.sum() / max(tasks.cycles.sum(), 1)]
        )
        if not system.scenario.time.carry_over:
            return
        users, work = np.zeros((2, *self._work.shape))
        users[DEVICE], work[DEVICE] = system.device_load(tasks.device)
        users[CELL] = 0 if _radio_is_the_limit(system) else np.asarray(access.active_uplinks)
        work[CELL] = users[CELL] * self._work[CELL] / 2
        users[SERVER], work[SERVER] = placed[self.servers], backlog[self.servers]
        users[CLOUD], work[CLOUD] = system.cloud_active_tasks, system.cloud_backlog_cycles
        weight, pace, _ = self._use_for(slice(None), work / np.maximum(users, 1))
        self._weights[self._resource], self._paces[self._resource] = users * weight, users * pace


def _radio_is_the_limit(system: SystemView) -> bool:
    """Whether cells have no limit, so that all that a device's tasks share is its one radio."""
    radio = system.scenario.radio
    return bool(radio and radio.rate and radio.transfers_per_device == 1)


def _ways_to_cloud(tasks: Tasks, system: SystemView) -> tuple[Ints, Floats, Floats]:
    """For each task, the node whose link it takes, and its live route's rate and latency."""
    nodes, cloud = len(system.node_names), system.scenario.cloud
    rate_bps, latency_s, line = np.ones(nodes), np.zeros(nodes), np.arange(nodes)
    gateways = tasks.gateway
    as_built = None
    for gateway in set(gateways.tolist()) if cloud else ():
        if route := system.path(gateway, placement.CLOUD):
            rates = route.rates_bps
            rate_bps[gateway] = 1 / sum(1 / rate for rate in rates) if rates[1:] else rates[0]
            latency_s[gateway] = route.latency_s
            if not system.is_uniform:
                line[gateway] = route.nodes[-2]
        elif gateway < len(system.cpu_hz):  # an environment's policy may choose it nonetheless
            as_built = system.cloud_bps if as_built is None else as_built
            rate_bps[gateway] = as_built[gateway] or 1
            latency_s[gateway] = system.cloud_latency_s[gateway]
    return line[gateways], rate_bps[gateways], latency_s[gateways]


def groups_by_home(tasks: Tasks, size: int) -> list[Ints]:
    """Return the batch's indices in groups of at most `size`, with each gateway's tasks together.

    Exact pricing grows with the square of a group, so this keeps it linear in a large batch.
    """
    order = tasks.gateway.argsort(kind="stable")
    return [order] if len(order) <= size else np.array_split(order, -(-len(order) // size))
