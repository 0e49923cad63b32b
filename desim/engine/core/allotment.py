"""The resources that a scheduler has set for one task or stage."""

from typing import Final, final

from mypy_extensions import mypyc_attr


@final
@mypyc_attr(acyclic=True)
class Allotment:
    """The clock and the power are limits, and infinite if unset. The others are NaN if unset."""

    def __init__(
        self, device_hz: float, power_w: float, cpu_weight: float, radio_weight: float, rank: float
    ) -> None:
        self.device_hz: Final = device_hz
        self.power_w: Final = power_w
        self.cpu_weight: Final = cpu_weight
        self.radio_weight: Final = radio_weight
        self.rank: Final = rank
