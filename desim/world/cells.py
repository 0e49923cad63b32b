"""The radio hardware of the nodes that devices can send to."""

import numpy as np

from .. import model
from .._plumbing.arrays import Floats
from .equipment import Equipment, Setting
from .plant import Plant


class Cells:
    """Arrays go by node, up to the devices. A fixed rate is an endless cell of 1 Hz channels."""

    def __init__(self, plant: Plant) -> None:
        layout, radio = plant.layout, plant.radio
        self._radio = radio
        servers = Equipment(layout.servers.values(), layout, plant.streams)
        access_points = Equipment(layout.access_points.values(), layout, plant.streams)

        def by_node(
            attribute: str, key: str, setting: Setting, otherwise: Floats | float
        ) -> Floats:
            values = np.full(plant.first_device, np.nan)
            values[: plant.servers] = servers.values(attribute, f"radio.{key}", setting)
            if plant.access_points:
                # Streams of their own, so that more servers leave the access points as they were.
                own = access_points.values(attribute, f"access points' radio.{key}", setting)
                values[plant.access_points.start :] = own
            return np.where(np.isnan(values), otherwise, values)

        self.bandwidth_hz = by_node("bandwidth_hz", "bandwidth", radio.bandwidth, np.inf)
        width_hz = by_node("channel_hz", "channel", radio.channel, 1.0 if radio.rate else np.inf)
        self.channel_hz = np.minimum(self.bandwidth_hz, width_hz)
        self.downlink_hz = by_node(
            "downlink_bandwidth_hz",
            "downlink_bandwidth",
            radio.downlink_bandwidth,
            self.bandwidth_hz,
        )
        self.downlink_channel_hz = np.minimum(self.downlink_hz, width_hz)
        power = radio.downlink_power or radio.power
        self.downlink_w = by_node("downlink_power_w", "downlink_power", power, np.nan)
        self.access_delay_s = by_node("access_delay_s", "access_delay", radio.access_delay, 0.0)
        usual_m = model.HIGH_ANTENNAS_M.get(radio.path_loss or "", model.DEVICE_HEIGHT_M)
        self.height_m = by_node("antenna_height_m", "antenna_height", radio.antenna_height, usual_m)

    def noise_w(self, width_hz: Floats | float) -> Floats | float:
        """On a channel of that width. NaN with a fixed rate."""
        noise = self._radio.noise
        return np.nan if self._radio.rate else noise.amount * (width_hz if noise.is_density else 1)

    def top_efficiency(self, width_hz: Floats | float) -> Floats | float:
        """The most bits that a second of one hertz carries there."""
        return self._radio.max_rate / width_hz if self._radio.max_rate else np.inf
