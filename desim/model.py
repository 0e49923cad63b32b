"""The model's equations as pure functions, for the engine and for schedulers alike.

"I" is the interruption paper and "P" the priority paper (see docs/model.md). Arguments are in SI
units, and may be numbers or NumPy arrays unless their type says otherwise.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._plumbing.arrays import Floats

Value: TypeAlias = Any  # a number or an array of them

# Radio


def macro_path_loss_db(distance_m: Value) -> Value:
    """The macro-cell path loss behind I's results."""
    return 128.1 + 37.6 * np.log10(np.maximum(distance_m, 1.0) / 1000)


# Indoor Factory in 3GPP TR 38.901: dB at 1 m and 1 GHz, and dB for each decade of both.
_LINE_OF_SIGHT, _SPARSE_LOW = (31.84, 21.5, 19), (33, 25.5, 20)
_FACTORY_CURVES = {
    "factory_los": [_LINE_OF_SIGHT],
    "factory_sl": [_LINE_OF_SIGHT, _SPARSE_LOW],
    "factory_dl": [_LINE_OF_SIGHT, _SPARSE_LOW, (18.6, 35.7, 20)],
    "factory_sh": [_LINE_OF_SIGHT, (32.4, 23, 20)],
    "factory_dh": [_LINE_OF_SIGHT, (33.63, 21.9, 20)],
}
SHADOWING_DB = dict(zip(_FACTORY_CURVES, (4.3, 5.7, 7.2, 5.9, 4.0), strict=True))
DEVICE_HEIGHT_M = 1.5
HIGH_ANTENNAS_M = {"factory_sh": 8.0, "factory_dh": 8.0}  # all others are as high as a device
_SPARSE, _DENSE = (10.0, 0.2, 2.0), (2.0, 0.6, 6.0)  # clutter's size, density and height
_CLUTTER = {
    "factory_sl": _SPARSE,
    "factory_dl": _DENSE,
    "factory_sh": _SPARSE,
    "factory_dh": _DENSE,
}


def path_loss_db(kind: str, distance_m: Value, frequency_hz: float) -> Value:
    """The macro path loss, or one of the five factory ones: the highest of its curves."""
    if kind == "macro":
        return macro_path_loss_db(distance_m)
    distance, frequency = np.log10(np.maximum(distance_m, 1.0)), math.log10(frequency_hz / 1e9)
    return np.max([a + b * distance + c * frequency for a, b, c in _FACTORY_CURVES[kind]], axis=0)


def line_of_sight_probability(kind: str, flat_m: Value, antenna_m: Value, device_m: Value) -> Value:
    """The chance that no clutter stands between a device and an antenna, as in TR 38.901."""
    if kind not in _CLUTTER:
        return np.full(np.shape(flat_m), 1.0 if kind == "factory_los" else 0.0)
    size_m, density, clutter_m = _CLUTTER[kind]
    obstructed = 1.0  # the share of the way that runs below the top of the clutter
    if kind in HIGH_ANTENNAS_M:
        low_m, high_m = np.minimum(antenna_m, device_m), np.maximum(antenna_m, device_m)
        obstructed = np.clip((clutter_m - low_m) / np.maximum(high_m - low_m, 1e-9), 0, 1)
    return np.exp(flat_m * obstructed * math.log(1 - density) / size_m)


def fading_gain(normal_x: Value, normal_y: Value, k_factor: float) -> Value:
    """A Rician power gain of mean 1, from two standard normal draws. With K = 0 it is Rayleigh."""
    return ((normal_x + math.sqrt(2 * k_factor)) ** 2 + normal_y**2) / (2 * (k_factor + 1))


def gain_from_loss(loss_db: Value) -> Value:
    return 10 ** (-loss_db / 10)


def spectral_efficiency(power_w: Value, gain: Value, noise_w: Value) -> Value:
    """Shannon's bits per second and hertz (I Eq. 7, P Eq. 2)."""
    return np.log1p(power_w * gain / noise_w) / math.log(2)


# Sharing


def equal_share(capacity: Value, cap: Value, users: Value) -> Value:
    """What each of `users` gets from a resource (I Eq. 5)."""
    return np.minimum(cap, capacity / np.maximum(users, 1))


def kkt_weight(work: Value, priority: Value = 1.0) -> Value:
    """Shares in proportion to this minimise the sum of priority x time (P Eq. 43)."""
    return (work * priority) ** 0.5


def water_level(
    heaviest_first: Iterable[float], total: float, capacity: float, cap: float
) -> float:
    """The level at which the shares min(cap, level x weight) use all that can be used.

    `total` is the sum of the weights. Only those that get the cap are read, and one more.
    """
    level, weights = cap, iter(heaviest_first)
    for weight in weights:
        if capacity * weight <= cap * total:
            return capacity / total
        capacity, total, level = capacity - cap, total - weight, cap / weight
        if total < 1e-3 * weight and (rest := list(weights)):  # the difference is imprecise
            return water_level(rest, math.fsum(rest), capacity, cap)
    return level


def weighted_shares(weights: Sequence[float], capacity: float, cap: float = math.inf) -> Floats:
    """Shares in proportion to `weights`. What the cap frees goes to the others."""
    level = water_level(sorted(weights, reverse=True), math.fsum(weights), capacity, cap)
    return (np.array(weights, dtype=np.float64) * level).clip(max=cap)


# Interruptions


def server_load(measure: str, cpu_hz: Value, cap_hz: Value, tasks: Value, cycles: Value) -> Value:
    """L with `tasks` present: the backlog of I Eq. 6, or the fraction of the CPU that they hold."""
    if measure == "backlog":
        return cycles / cpu_hz
    return tasks * equal_share(cpu_hz, cap_hz, tasks) / cpu_hz


def interruption_probability(load: Value, sensitivity: float) -> Value:
    """I Eq. 10, with both sides in percent."""
    return np.expm1(np.minimum(sensitivity * 100 * load, math.log(101))) / 100


def tolerated_load(draw: Value, sensitivity: float) -> Value:
    """The load above which a server that drew U is interrupted: Eq. 10 solved for U < P."""
    return np.log1p(100 * draw) / (100 * sensitivity)


# Energy and cost


def compute_energy_j(kappa: Value, cpu_hz: Value, cycles: Value) -> Value:
    """P Eq. 4."""
    return kappa * cpu_hz**2 * cycles


def transmit_energy_j(power_w: Value, air_s: Value) -> Value:
    """P Eq. 8."""
    return power_w * air_s


def split_delay_s(device_s: Value, uplink_s: Value, server_s: Value, cloud_s: Value) -> Value:
    """P Eq. 11. The server's part and the cloud's part each follow their common uplink."""
    return np.maximum(device_s, uplink_s + np.maximum(server_s, cloud_s))


def latest_finish_s(arrival_s: Value, deadline_s: Value) -> Value:
    """The last instant that is on time. Rounding in the clock must not make a task late."""
    return (arrival_s + deadline_s) * (1 + 1e-14) + 1e-12


def task_cost(
    late: Value, priority: Value, delay_s: Value, energy_j: Value, prices: Sequence[float]
) -> Value:
    """P Eq. 22 and 23. `prices` are those of a late task, a second and a joule."""
    per_late, per_second, per_joule = prices
    return per_late * late * (1 + priority) + per_second * delay_s + per_joule * energy_j


# Priorities


def feature_score(value: Value, lowest: Value, highest: Value) -> Value:
    """One term of P Eq. 12: 1 for the smallest seen, 0 for the largest, 0.5 without a range."""
    span = highest - lowest
    return np.where(span > 0, (highest - value) / np.where(span > 0, span, 1), 0.5)


def initial_priority(scores: Sequence[Value], weights: Sequence[float]) -> Value:
    """P Eq. 12, from the scores of a task's size, cycles and deadline."""
    return sum(weight * score for weight, score in zip(weights, scores, strict=True))


def waiting_factor(waited_s: Value, delta: float, threshold_s: float) -> Value:
    """P Eq. 13."""
    return delta * waited_s / threshold_s


def load_factor(load: Value, eta: float) -> Value:
    """P Eq. 14."""
    return 1 - eta * load


def urgency_factor(age_s: Value, deadline_s: Value) -> Value:
    """P Eq. 15 as its text has it: the fraction of the deadline that has passed."""
    return np.minimum(age_s / deadline_s, 1.0)


def dynamic_priority(initial: Value, waiting: Value, load: Value, urgency: Value) -> Value:
    """P Eq. 16, from the three factors above."""
    return initial + waiting * load * urgency


def queue_threshold(mean_priority: Value, load: Value, mu: float, nu: float) -> Value:
    """P Eq. 17. A task above it joins the high queue."""
    return mu * mean_priority + nu * load
