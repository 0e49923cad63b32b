"""The channels that the radio has worked out in bulk, to be given to tasks one by one."""

from typing import Final, final

import numpy as np
from librt.vecs import vec
from mypy_extensions import i64

from .._plumbing.arrays import Columns
from .core.endpoint import Endpoint


@final
class Channels:
    """From the columns whose names start with `prefix`."""

    def __init__(self, columns: Columns, prefix: str = "") -> None:
        self._gateway: Final = integer_column(columns, f"{prefix}gateway")
        self._efficiency: Final = float_column(columns, f"{prefix}efficiency")
        self._down_efficiency: Final = float_column(columns, f"{prefix}down_efficiency")
        self._uplink_bps: Final = float_column(columns, f"{prefix}uplink_bps")
        self._gain: Final = float_column(columns, f"{prefix}gain")
        self._fade: Final = float_column(columns, f"{prefix}fade")
        self._x_m: Final = float_column(columns, f"{prefix}x_m")
        self._y_m: Final = float_column(columns, f"{prefix}y_m")

    def give(self, row: i64, end: Endpoint) -> None:
        end.gateway, end.gain, end.fade = self._gateway[row], self._gain[row], self._fade[row]
        end.efficiency, end.uplink_bps = self._efficiency[row], self._uplink_bps[row]
        if len(self._down_efficiency):
            end.down_efficiency = self._down_efficiency[row]
        if len(self._x_m):
            end.x_m, end.y_m = self._x_m[row], self._y_m[row]


def channels_of(ends: list[Endpoint]) -> Columns:
    return {
        "device": np.array([end.device for end in ends]),
        "gateway": np.array([end.gateway for end in ends]),
        "efficiency": np.array([end.efficiency for end in ends]),
        "down_efficiency": np.array([end.down_efficiency for end in ends]),
        "uplink_bps": np.array([end.uplink_bps for end in ends]),
        "gain": np.array([end.gain for end in ends]),
        "fade": np.array([end.fade for end in ends]),
        "x_m": np.array([end.x_m for end in ends]),
        "y_m": np.array([end.y_m for end in ends]),
    }


# Each of these is empty if the column is missing.


def integer_column(columns: Columns, name: str) -> vec[i64]:
    return (
        vec[i64](np.ascontiguousarray(columns[name], np.int64)) if name in columns else vec[i64]()
    )


def float_column(columns: Columns, name: str) -> vec[float]:
    if name not in columns:
        return vec[float]()
    return vec[float](np.ascontiguousarray(columns[name], np.float64))
