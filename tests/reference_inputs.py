"""Turns a scenario and its graph into the plain model's data.

Only random draws come from desim: tasks, gains, outages and each slot's U. Hardware is read from
the graph that desim is given, so that the way in which desim reads it is checked too.
"""

from dataclasses import replace
from functools import cache
from math import inf

import networkx as nx
import numpy as np
from reference import case as plain
from reference_plants import has_cell, of_kind

from desim.world import failures
from desim.world.cells import Cells
from desim.world.plant import Plant
from desim.world.radio import Radio
from desim.world.streams import Streams
from desim.world.workload import create_workload


def case_of(scenario, graph, decide, commands, plans_ahead, rank):
    built = Plant(scenario, scenario.seed, graph)
    return plain.Case(
        plant=plant_of(scenario, graph),
        rules=rules_of(scenario, graph, plans_ahead),
        requests=list(requests_of(scenario, graph, built)),
        rank=rank,
        decide=decide,
        changes=changes_of(scenario, built),
        commands=commands,
        draws=draws_of(scenario, built.server_names),
    )


def plant_of(scenario, graph):
    wires, cloud = nx.Graph(), None
    wires.add_nodes_from(graph)
    wires.add_edges_from((a, b, own) for a, b, own in graph.edges(data=True) if own)
    if scenario.cloud:
        cap = scenario.cloud.cpu_per_task
        cpu = scenario.cloud.cpu.mean, cap.mean if cap else inf, scenario.sharing.allocator
        cloud = plain.Server(*cpu, speedups={}, power_curve_w=[])
        for name in scenario.cloud.at or of_kind(graph, "server"):
            bps, latency_s = graph.nodes[name]["cloud_bps"], graph.nodes[name]["cloud_latency_s"]
            wires.add_edge(name, plain.CLOUD, rate_bps=bps, latency_s=latency_s)
    nodes = graph.nodes
    return plain.Plant(
        wires=wires,
        servers={name: server_of(scenario, nodes[name]) for name in of_kind(graph, "server")},
        cloud=cloud,
        switches=of_kind(graph, "switch"),
        access_points=of_kind(graph, "access_point"),
        cells={n: cell_of(scenario.radio, nodes[n]) for n in graph if has_cell(graph, n)},
        devices={name: device_of(scenario, graph, name) for name in of_kind(graph, "device")},
        idle_w={n: own["idle_power_w"] for n, own in nodes.items() if own["kind"] != "server"},
    )


def server_of(scenario, node):
    kind = scenario.server_types.get(node.get("type"))
    speedup = kind.speedup if kind else 1
    return plain.Server(
        node["cpu_hz"],
        node.get("cpu_per_task_hz", inf),
        (kind and kind.allocator) or scenario.servers.allocator or scenario.sharing.allocator,
        speedup if isinstance(speedup, dict) else dict.fromkeys(scenario.classes, speedup),
        kind.power_curve if kind else [node["idle_power_w"], node["busy_power_w"]],
    )


def cell_of(radio, node):
    def band(bandwidth_hz):
        channel_hz = min(bandwidth_hz, radio.channel or inf)
        noise_w = radio.noise.amount * (channel_hz if radio.noise.is_density else 1)
        return plain.Band(bandwidth_hz, channel_hz, noise_w)

    if radio.rate:
        return plain.Cell(None, None, 0.0, node["access_delay_s"])
    up_hz = node["bandwidth_hz"]
    bands = band(up_hz), band(node.get("downlink_bandwidth_hz", up_hz))
    return plain.Cell(*bands, node["downlink_power_w"], node["access_delay_s"])


def device_of(scenario, graph, name):
    node, [(gateway, cable)] = graph.nodes[name], graph[name].items()
    return plain.Device(
        gateway,
        None if cable else plain.Radio(node["power_w"], node.get("radio_rate_bps")),
        node["cpu_hz"],
        node["kappa"],
        scenario.devices.allocator or "equal",
        node.get("battery_j"),
        node.get("charge_power_w", 0.0),
    )


def rules_of(scenario, graph, plans_ahead):
    return plain.Rules(
        slot_s=scenario.time.slot,
        slots=scenario.time.slots,
        warmup_slots=scenario.time.warmup_slots,
        carry_over=scenario.time.carry_over,
        per_slot=scenario.time.decide == "per_slot",
        plans_ahead=plans_ahead,
        reserved=scenario.sharing.mode == "reserved",
        allocator=scenario.sharing.allocator,
        max_active=scenario.priorities and scenario.priorities.max_active,
        contention=scenario.links.contention,
        by_hops=scenario.links.routing == "hops",
        mean_size_bits=mean_size_bits(scenario, graph),
        energy_per_bit_j=scenario.links.energy_per_bit or 0.0,
        one_transfer=scenario.radio.transfers_per_device == 1,
        max_rate_bps=scenario.radio.max_rate or inf,
        detection_s=scenario.failures.detection or 0.0,
        drop_late=scenario.tasks.drop_late,
        cost_is_delay=not any(own.splittable for own in scenario.task_classes().values()),
        sensitivity=scenario.interruptions.sensitivity,
        load=scenario.interruptions.load,
        duration_slots=scenario.interruptions.duration_slots,
    )


def mean_size_bits(scenario, graph):
    sizes, rates = [], []
    for own in scenario.classes.values():
        groups = [graph.nodes[name]["group"] for name in of_kind(graph, "device")]
        senders = groups.count(own.group) if own.group else len(groups)
        rate, per_slot = own.arrivals.rate, own.arrivals.per_device
        senders *= own.arrivals.probability or 1
        rates.append(senders * (rate.mean if rate else per_slot.mean / scenario.time.slot))
        sizes.append(np.mean(transfer_sizes(own)))
    return float(np.average(sizes, weights=rates))


def transfer_sizes(settings):
    """The mean bits of each transfer that brings a task of that class its data."""
    sizes = []
    for stage in (settings.stages or {}).values():
        edges = [size or settings.stages[name].output for name, size in stage.inputs.items()]
        sizes += [size.mean if size else 0.0 for size in edges] or [settings.size.mean]
    return sizes or [settings.size.mean]


def places_of(settings, stage, scenario, graph, device):
    """The nodes that run_on allows, whether or not they can compute."""
    words = {
        name: {name, "edge", graph.nodes[name].get("type")} for name in of_kind(graph, "server")
    }
    words |= {device: {"device"}} | ({plain.CLOUD: {"cloud"}} if scenario.cloud else {})
    run_on = (stage and settings.stages[stage].run_on) or settings.run_on
    return {name for name in words if not run_on or words[name] & set(run_on)}


def requests_of(scenario, graph, built):
    streams, time, devices = Streams(scenario.seed), scenario.time, built.device_names
    classes = list(scenario.task_classes().items())
    radio = Radio(scenario, built, Cells(built), streams, has_downlinks=False)
    # A device that is sent a result has a gain in that slot, even if it makes no task.
    sinks = [own.result_to if own.result_to in devices else None for _, own in classes]
    for block in create_workload(scenario, built, streams).blocks():
        if any(sinks):
            pairs = zip(block["task_class"], block["device"], strict=True)
            block["sink"] = np.array([devices.index(sinks[c] or devices[d]) for c, d in pairs])
        radio.attach(block)
        for values in zip(*(column.tolist() for column in block.values()), strict=True):
            row = dict(zip(block, values, strict=True))
            device, (name, settings) = devices[row["device"]], classes[row["task_class"]]
            request = plain.Request(
                slot=row["slot"],
                after_s=row["arrival_s"] - row["slot"] * time.slot,
                device=device,
                task_class=name,
                size_bits=row["size_bits"],
                cycles=row["cycles"],
                deadline_s=row["deadline_s"],
                places=places_of(settings, None, scenario, graph, device),
                result_to=(settings.result_to or device) if settings.returns else None,
                result_bits=row.get("result_bits", 0.0),
                on_failure=settings.on_failure,
                gains={settings.result_to: row.get("sink_fade"), device: row["fade"]},
                labels=[name],
            )
            if settings.stages:
                add_graph(request, row["workflow"], settings, scenario, graph)
            yield request


def add_graph(request, workflow, settings, scenario, graph):
    names, values = list(settings.stages), workflow.values.tolist()
    pairs = [(names[a], names[b]) for a, b in workflow.graph.edges]
    edges = dict(zip(pairs, values[4 * len(names) :], strict=True))
    stages = {}
    for name, cycles, result_bits in zip(names, values, values[len(names) :], strict=False):
        is_last = all(earlier != name for earlier, _ in edges)
        stages[name] = replace(
            request,
            cycles=cycles,
            places=places_of(settings, name, scenario, graph, request.device),
            result_to=request.result_to if is_last else None,
            result_bits=result_bits,
            labels=[name, request.task_class],
        )
    request.stages, request.edges = stages, edges


def changes_of(scenario, built):
    for change in failures.changes(scenario, built, Streams(scenario.seed)):
        nodes = [built.node_names[node] for node in change.nodes]
        subject = plain.link(*nodes) if len(nodes) == 2 else nodes[0]
        drains = change.cause == failures.Cause.MAINTENANCE
        yield plain.Change(change.time_s, change.ends, subject, drains)


def draws_of(scenario, servers):
    """Each slot's U, from the engine's stream, which comes in blocks of slots."""
    slots = 2048 // len(servers)

    @cache
    def block(number):
        return Streams(scenario.seed).rng("interruptions", number).random((slots, len(servers)))

    return lambda slot: dict(zip(servers, block(slot // slots)[slot % slots], strict=True))
