"""The radio: which cell each task is in, and how good its channel is."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from .. import model
from .._plumbing.arrays import Array, Columns, Floats, Ints
from ..scenario import Scenario
from .mobility import Mobility
from .plant import Plant
from .positions import Nearest
from .streams import Streams


class Radio:
    """A fixed `radio.rate` is a cell without limit, whose channels are 1 Hz wide."""

    def __init__(
        self, scenario: Scenario, plant: Plant, streams: Streams, stream: str = "channel"
    ) -> None:
        self._settings = settings = scenario.radio
        self._plant = plant
        self._rng = streams.rng(stream)
        self._mobility = Mobility(scenario, plant, streams)
        self.follows_movement = bool(self._mobility)
        self.fades = bool(settings.gain or settings.fading)  # anew in each slot
        usual_hz = 1.0 if settings.rate else settings.channel or np.inf
        channel_hz = _own_or(plant.own("server", "channel_hz"), usual_hz)
        self.channel_hz: Floats = np.minimum(plant.bandwidth_hz, channel_hz)
        width_hz = self.channel_hz if settings.noise.is_density else np.ones(plant.servers)
        self._noise_w = settings.noise.amount * width_hz
        rate, devices = settings.rate, len(plant.home)
        usual_bps = plant.streams.draw("radio.rate", rate, devices) if rate else np.nan
        self._fixed_bps = _own_or(plant.own("device", "radio_rate_bps"), usual_bps)
        self._own_gain = plant.own("device", "gain")
        self._shadows: dict[int, Floats] = {}
        if settings.reattach_range:
            plant.positions("radio.reattach_range")

    def attach(self, tasks: Columns) -> None:
        """Add each task's `home` and channel to whole slots of tasks. Their `fade` may be given."""
        device, plant = tasks["device"], self._plant
        home, distance_m = plant.home[device], plant.distance_m[device]
        if self._mobility or self._settings.reattach_range:
            position = plant.positions("")[1][device]
            if self._mobility:
                rows, moved = self._mobility.locate(device, tasks["arrival_s"])
                position[rows] = moved
                distance_m[rows, None], home[rows, None] = self._nearest(moved)
            tasks["x_m"], tasks["y_m"] = position.real, position.imag
        if "fade" not in tasks:
            tasks["fade"] = self._fades(tasks["slot"], device)
        tasks |= self._channel(device, home, distance_m, tasks["fade"])

    def nearest_server(self, point: complex) -> int:
        server: int = self._nearest(np.array([point]))[1].item()
        return server

    def relocate(self, tasks: Columns, position: Array) -> None:
        """Give these tasks the cell and the channel that they have at other points."""
        distances_m, servers = self._nearest(position)
        tasks["x_m"], tasks["y_m"] = position.real, position.imag
        tasks |= self._channel(tasks["device"], servers[:, 0], distances_m[:, 0], tasks["fade"])

    def reattach(self, tasks: Columns, down: Collection[int]) -> None:
        """Move these tasks, whose homes are down, to the nearest live servers in range."""
        position = tasks["x_m"] + 1j * tasks["y_m"]
        distances_m, servers = self._nearest(position, len(down) + 1)
        distances_m[np.isin(servers, list(down))] = np.inf
        best = np.arange(len(position)), distances_m.argmin(axis=1)
        rows = np.flatnonzero(distances_m[best] <= (self._settings.reattach_range or 0))
        home, distance_m = servers[best][rows], distances_m[best][rows]
        channel = self._channel(tasks["device"][rows], home, distance_m, tasks["fade"][rows])
        for name, column in channel.items():
            tasks[name][rows] = column

    @cached_property
    def _nearest(self) -> Nearest:
        return Nearest(self._plant.positions("")[0], self._plant.origin)

    def _fades(self, slot: Ints, device: Ints) -> Floats:
        """The part of the gain that is drawn again for each device in each slot."""
        settings = self._settings
        if not self.fades:
            return np.ones(len(slot))
        pairs, pair = np.unique(slot * len(self._plant.home) + device, return_inverse=True)
        fades = settings.gain.draw(self._rng, len(pairs)) if settings.gain else np.ones(len(pairs))
        fades = _own_or(self._own_gain[pairs % len(self._plant.home)], fades)
        if settings.fading:
            k_factor = settings.rician_k if settings.fading == "rician" else 0.0
            x, y = self._rng.standard_normal((len(pairs), 2)).T
            fades *= model.fading_gain(x, y, k_factor)
        return fades[pair]

    def _channel(self, device: Ints, home: Ints, distance_m: Floats, fade: Floats) -> Columns:
        settings = self._settings
        if settings.rate:
            efficiency: Array = self._fixed_bps[device]
        else:
            gain = fade
            if settings.path_loss:
                loss_db = model.path_loss_db(settings.path_loss, distance_m, settings.frequency)
                gain = fade * model.gain_from_loss(loss_db + self._shadowing_db(device, home))
            efficiency = model.spectral_efficiency(
                self._plant.power_w[device], gain, self._noise_w[home]
            )
            efficiency = _own_or(self._fixed_bps[device] / self.channel_hz[home], efficiency)
        return {
            "home": home,
            "efficiency": efficiency,
            "uplink_bps": efficiency * self.channel_hz[home],
        }

    def _shadowing_db(self, device: Ints, home: Ints) -> Floats | float:
        """Drawn once for each pair of a device and a server, as part of the layout."""
        deviation_db = self._settings.shadowing
        if deviation_db is None:
            deviation_db = model.SHADOWING_DB.get(self._settings.path_loss or "", 0.0)
        if not deviation_db:
            return 0.0
        plant, shadows = self._plant, np.empty(len(device))
        for server in np.unique(home).tolist():
            if server not in self._shadows:
                rng = plant.streams.rng("shadowing", server)
                self._shadows[server] = rng.standard_normal(len(plant.home))
            shadows[home == server] = self._shadows[server][device[home == server]]
        return deviation_db * shadows


def _own_or(own: Floats, usual: Floats | float) -> Floats:
    return np.where(np.isnan(own), usual, own)
