"""The radio: which cell each task is in, and how good its channel is."""

import numpy as np

from .. import model
from ..arrays import Columns, Floats, Ints
from ..scenario import Scenario
from .plant import Plant
from .streams import Streams


class Radio:
    """A fixed `radio.rate` is a cell without limit, whose channels are 1 Hz wide."""

    def __init__(self, scenario: Scenario, plant: Plant, streams: Streams) -> None:
        self._settings = settings = scenario.radio
        self._plant = plant
        self._rng = streams.rng("channel")
        channel_hz = 1.0 if settings.rate else settings.channel or np.inf
        self.channel_hz: Floats = np.minimum(plant.bandwidth_hz, channel_hz)
        width_hz = self.channel_hz if settings.noise.is_density else np.ones(plant.servers)
        self._noise_w = settings.noise.amount * width_hz
        devices = len(plant.home)
        rate = settings.rate
        self._fixed_bps = plant.streams.draw("radio.rate", rate, devices) if rate else None

    def attach(self, tasks: Columns) -> None:
        """Add the columns `home`, `efficiency` and `uplink_bps` to whole slots of tasks."""
        device = tasks["device"]
        home = tasks["home"] = self._plant.home[device]
        tasks["efficiency"] = self._efficiency(tasks["slot"], device, home)
        tasks["uplink_bps"] = tasks["efficiency"] * self.channel_hz[home]

    def _efficiency(self, slot: Ints, device: Ints, home: Ints) -> Floats:
        if self._fixed_bps is not None:
            return self._fixed_bps[device]
        if self._settings.gain:
            pairs, pair = np.unique(slot * len(self._plant.home) + device, return_inverse=True)
            gain = self._settings.gain.draw(self._rng, len(pairs))[pair]
        else:
            gain = model.gain_from_loss(model.macro_path_loss_db(self._plant.distance_m))[device]
        efficiency: Floats = model.spectral_efficiency(
            self._plant.power_w[device], gain, self._noise_w[home]
        )
        return efficiency
