"""What each node of a plant draws, stores and costs."""

import math

import numpy as np

from ..scenario import Scenario
from .equipment import Equipment
from .layout import Layout
from .streams import Streams

_CODES = {"€": "EUR", "£": "GBP", "₹": "INR", "¥": "JPY CNY", "$": "USD CAD AUD NZD SGD HKD MXN"}


class Power:
    """The power, the batteries and the price of a plant's nodes.

    `idle_w` has a value for each node, and `battery_j` and `charge_w` one for each device. `curves`
    holds each server's watts at even steps of utilisation. `metered` lists the nodes that draw
    power of their own or have a battery, and `price` is the sum of all prices.
    """

    def __init__(
        self,
        scenario: Scenario,
        layout: Layout,
        streams: Streams,
        servers: Equipment,
        devices: Equipment,
    ) -> None:
        _require_one_currency(scenario, layout)
        self.curves = _curves(scenario, layout, servers)
        idle_w = [[curve[0] for curve in self.curves], [0.0] * bool(scenario.cloud)]
        self.price = float(
            servers.values("price", "servers.price", scenario.servers.price, 0).sum()
        )
        for table in ("switches", "access_points"):
            usual, nodes = getattr(scenario, table), getattr(layout, table)
            if nodes:
                equipment = Equipment(nodes.values(), layout, streams)
                own_w = equipment.values("idle_power_w", f"{table}.idle_power", usual.idle_power, 0)
                idle_w.append(own_w.tolist())
                self.price += (
                    equipment.values("price", f"{table}.price", usual.price, 0).sum().item()
                )
            elif usual.idle_power or usual.price:
                raise scenario.error(table, "The topology has none. Add some, or remove this.")

        own = scenario.devices
        self.idle_w = np.concatenate(
            [*idle_w, devices.values("idle_power_w", "devices.idle_power", own.idle_power, 0)]
        )
        self.battery_j = devices.values("battery_j", "devices.battery", own.battery, np.inf)
        self.charge_w = devices.values(
            "charge_power_w", "devices.charge_power", own.charge_power, 0
        )
        is_metered = self.idle_w > 0
        is_metered[: len(self.curves)] = [any(curve) for curve in self.curves]
        is_metered[len(is_metered) - len(self.battery_j) :] |= self.battery_j < np.inf
        self.metered: list[int] = np.flatnonzero(is_metered).tolist()
        charged = self.battery_j[self.charge_w > 0]
        if len(charged) and np.isinf(charged).all():
            name = list(layout.devices)[(self.charge_w > 0).argmax()]
            message = f"It is missing, and device {name!r} has a charge_power. Add it."
            raise scenario.error(f"{layout.table_of(name)}.battery", message)


def _require_one_currency(scenario: Scenario, layout: Layout) -> None:
    if ours := scenario.money and scenario.money.currency.strip().upper():
        for name, node in layout.relays.items():
            theirs = node.get("currency", ours)
            if _meanings(ours).isdisjoint(_meanings(theirs)):
                message = f"The price of {name!r} is in {theirs}. Use one currency for all prices."
                raise scenario.error("money.currency", message)


def _meanings(currency: str) -> set[str]:
    return {currency, *_CODES.get(currency, "").split()}


def _curves(scenario: Scenario, layout: Layout, servers: Equipment) -> list[tuple[float, ...]]:
    """Return each server's watts at even steps of utilisation.

    A server's or a type's own idle or busy power wins over a curve that it would inherit.
    """
    usual, curves = scenario.servers, []
    idle_w = servers.values("idle_power_w", "servers.idle_power", usual.idle_power).tolist()
    busy_w = servers.values("busy_power_w", "servers.busy_power", usual.busy_power).tolist()
    for (name, server), idle, busy in zip(layout.servers.items(), idle_w, busy_w, strict=True):
        kind = scenario.server_types.get(server.get("type", ""))
        curve = (kind and kind.power_curve) or usual.power_curve
        if curve and kind and kind.power_curve:
            idle, busy = server.get("idle_power_w", np.nan), server.get("busy_power_w", np.nan)
        if not (curve and np.isnan([idle, busy]).all()):
            idle = (curve[0] if curve else 0.0) if math.isnan(idle) else idle
            curve = (idle, (curve[-1] if curve else idle) if math.isnan(busy) else busy)
        if curve[-1] < curve[0]:
            message = f"{name!r} would draw {curve[0]:g} W idle and {curve[-1]:g} W busy. Raise it."
            raise scenario.error(f"{layout.table_of(name)}.busy_power", message)
        curves.append(curve)
    return curves
