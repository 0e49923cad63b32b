"""The radio: which cell each task is in, and how good its channel is."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from .. import model
from .._plumbing.arrays import Array, Columns, Floats, Ints
from ..scenario import Scenario
from .cells import Cells
from .mobility import Mobility
from .plant import Plant
from .positions import Nearest
from .streams import Streams


class Radio:
    """Works out the channels of tasks, in bulk.

    A channel is the columns `gateway`, `efficiency`, `uplink_bps`, `gain` and `fade`. It also has
    `x_m` and `y_m` where positions matter, and `down_efficiency` if `has_downlinks`. For a cabled
    device only the gateway means anything. Its `gain` is NaN, as is that of a fixed rate.
    """

    def __init__(
        self,
        scenario: Scenario,
        plant: Plant,
        cells: Cells,
        streams: Streams,
        has_downlinks: bool,
        stream: str = "channel",
    ) -> None:
        self._settings = settings = plant.radio
        self._plant, self._cells, self._has_downlinks = plant, cells, has_downlinks
        self._rng = streams.rng(stream)
        self._mobility = Mobility(scenario, plant, streams)
        self.moves = self._mobility.moves
        self.fades = bool(settings.gain or settings.fading)  # anew in each slot
        self._has_gain = np.isnan(plant.radio_rate_bps) & ~plant.is_cabled
        self._by_pair: dict[str, tuple[Ints, Floats]] = {}
        if settings.reattach_range:
            plant.positions("radio.reattach_range")

    def attach(self, tasks: Columns) -> None:
        """Add the channels to whole slots of tasks. Their `fade` may be given.

        If a column `sink` names devices that results go to, those get columns such as `sink_fade`.
        """
        if "sink" not in tasks:
            self._attach(tasks)
            return
        ends = {name: tasks[name].repeat(2) for name in ("slot", "arrival_s")}
        ends["device"] = np.column_stack([tasks["device"], tasks.pop("sink")]).ravel()
        self._attach(ends)
        for name, column in ends.items():
            tasks[name], tasks[f"sink_{name}"] = column[::2], column[1::2]

    def nearest_cell(self, point: complex) -> int:
        cell: int = self._nearest(np.array([point]))[1].item()
        return cell

    def relocate(self, tasks: Columns, position: Array) -> None:
        """Give these tasks the cell and the channel that they have at other points."""
        distances_m, cells = self._nearest(position)
        tasks["x_m"], tasks["y_m"] = position.real, position.imag
        tasks |= self._channel(tasks["device"], cells[:, 0], distances_m[:, 0], tasks["fade"])

    def reattach(self, tasks: Columns, down: Collection[int]) -> None:
        """Move these tasks, whose cells are down, to the nearest live ones in range."""
        position = tasks["x_m"] + 1j * tasks["y_m"]
        distances_m, cells = self._nearest(position, len(down) + 1)
        distances_m[np.isin(cells, list(down))] = np.inf
        best = np.arange(len(position)), distances_m.argmin(axis=1)
        rows = np.flatnonzero(distances_m[best] <= (self._settings.reattach_range or 0))
        cell, distance_m = cells[best][rows], distances_m[best][rows]
        channel = self._channel(tasks["device"][rows], cell, distance_m, tasks["fade"][rows])
        for name, column in channel.items():
            tasks[name][rows] = column

    def _attach(self, tasks: Columns) -> None:
        device, plant = tasks["device"], self._plant
        gateway, distance_m = plant.gateway[device], plant.distance_m[device]
        if self._mobility or self._settings.reattach_range:
            position = plant.positions("")[1][device]
            if self._mobility:
                rows, moved = self._mobility.locate(device, tasks["arrival_s"])
                position[rows] = moved
                distance_m[rows, None], gateway[rows, None] = self._nearest(moved)
            tasks["x_m"], tasks["y_m"] = position.real, position.imag
        if "fade" not in tasks:
            tasks["fade"] = self._fades(tasks["slot"], device)
        tasks |= self._channel(device, gateway, distance_m, tasks["fade"])

    def _nearest(self, points: Array, count: int = 1) -> tuple[Floats, Ints]:
        distances_m, indices = self._sites(points, count)
        return distances_m, self._plant.roaming_cells[indices]

    @cached_property
    def _sites(self) -> Nearest:
        return Nearest(self._plant.positions("")[0], self._plant.origin)

    def _fades(self, slot: Ints, device: Ints) -> Floats:
        """The part of the gain that is drawn again for each device in each slot."""
        settings = self._settings
        if not self.fades:
            return np.ones(len(slot))
        pairs, pair = np.unique(slot * self._plant.devices + device, return_inverse=True)
        fades = settings.gain.draw(self._rng, len(pairs)) if settings.gain else np.ones(len(pairs))
        fades = _own_or(self._plant.own_gain[pairs % self._plant.devices], fades)
        if settings.fading:
            k_factor = settings.rician_k if settings.fading == "rician" else 0.0
            x, y = self._rng.standard_normal((len(pairs), 2)).T
            fades *= model.fading_gain(x, y, k_factor)
        return fades[pair]

    def _channel(self, device: Ints, gateway: Ints, distance_m: Floats, fade: Floats) -> Columns:
        plant, cells, gain = self._plant, self._cells, fade
        if self._settings.path_loss:
            gain = fade * model.gain_from_loss(self._loss_db(device, gateway, distance_m))
        channel_hz = cells.channel_hz[gateway]
        efficiency = self._efficiency(device, plant.power_w[device], gain, channel_hz)
        channel = {"gateway": gateway, "efficiency": efficiency}
        channel["gain"] = np.where(self._has_gain[device], gain, np.nan)
        with np.errstate(invalid="ignore"):  # a switch has no channel
            channel["uplink_bps"] = efficiency * channel_hz
        if self._has_downlinks:
            down = cells.downlink_w[gateway], gain, cells.downlink_channel_hz[gateway]
            channel["down_efficiency"] = self._efficiency(device, *down)
        return channel

    def _efficiency(self, device: Ints, power_w: Floats, gain: Floats, width_hz: Floats) -> Floats:
        """Return the spectral efficiency, in bit/s for each hertz."""
        cells = self._cells
        efficiency: Floats = self._plant.radio_rate_bps[device] / width_hz
        if not self._settings.rate:
            noise_w = cells.noise_w(width_hz)
            efficiency = _own_or(efficiency, model.spectral_efficiency(power_w, gain, noise_w))
        return np.minimum(efficiency, cells.top_efficiency(width_hz))

    def _loss_db(self, device: Ints, cell: Ints, flat_m: Floats) -> Floats:
        """Return the path loss with shadowing. `flat_m` is the distance along the floor."""
        settings, kind = self._settings, self._settings.path_loss or ""
        heights_m = self._cells.height_m[cell], self._plant.height_m[device]
        distance_m = np.hypot(flat_m, heights_m[0] - heights_m[1])
        loss_db: Floats = model.path_loss_db(kind, distance_m, settings.frequency)
        deviation_db: Floats | float = model.SHADOWING_DB.get(kind, 0.0)
        if kind not in ("macro", "factory_los") and settings.line_of_sight != "never":
            chance = model.line_of_sight_probability(kind, flat_m, *heights_m)
            sees = self._drawn_once("sight", "random", device, cell) < chance
            loss_db[sees] = model.path_loss_db("factory_los", distance_m[sees], settings.frequency)
            deviation_db = np.where(sees, model.SHADOWING_DB["factory_los"], deviation_db)
        if settings.shadowing is not None:
            deviation_db = settings.shadowing
        if np.any(deviation_db):
            loss_db += deviation_db * self._drawn_once("shadowing", "standard_normal", device, cell)
        return loss_db

    def _drawn_once(self, stream: str, distribution: str, device: Ints, cell: Ints) -> Floats:
        """Return a draw for each pair of a device and a cell, which stays the same all run long.

        A cell's draws for all devices are made when it is first asked for.
        """
        plant = self._plant
        rows, draws = self._by_pair.get(stream) or (np.full(plant.first_device, -1), np.empty(0))
        if (is_new := rows[cell] < 0).any():
            parts, first = [draws], plant.access_points.start
            for node in np.unique(cell[is_new]).tolist():
                key = (node,) if node < first else (node - first, 1)
                rows[node] = len(draws) // plant.devices + len(parts) - 1
                parts.append(getattr(plant.streams.rng(stream, *key), distribution)(plant.devices))
            self._by_pair[stream] = rows, (draws := np.concatenate(parts))
        return draws.take(rows[cell] * plant.devices + device)


def _own_or(own: Floats, usual: Floats | float) -> Floats:
    return np.where(np.isnan(own), usual, own)
