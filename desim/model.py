"""The model's equations as pure functions, for the engine and for schedulers alike.

"Interruption Eq. 5" is an equation of the interruption paper, and "priority Eq. 2" one of the
priority paper (see docs/model.md). Arguments are in SI units, and may be numbers or NumPy arrays
unless their type says otherwise. None is checked.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ._plumbing.arrays import Floats

Value: TypeAlias = Any  # a number or an array of them

# Radio


def macro_path_loss_db(distance_m: Value) -> Value:
    """Return the macro-cell path loss behind the interruption paper's results, from 1 m on."""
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
    """Return the path loss of a `kind`, which is "macro" or one of the five factory ones.

    A factory's is the highest of its curves in 3GPP TR 38.901. A distance counts as at least 1 m.
    """
    if kind == "macro":
        return macro_path_loss_db(distance_m)
    distance, frequency = np.log10(np.maximum(distance_m, 1.0)), math.log10(frequency_hz / 1e9)
    return np.max([a + b * distance + c * frequency for a, b, c in _FACTORY_CURVES[kind]], axis=0)


def line_of_sight_probability(kind: str, flat_m: Value, antenna_m: Value, device_m: Value) -> Value:
    """Return the chance that no clutter stands between a device and an antenna, as in TR 38.901.

    `flat_m` is their distance along the floor, and the other two are their heights.
    """
    if kind not in _CLUTTER:
        return np.full(np.shape(flat_m), 1.0 if kind == "factory_los" else 0.0)
    size_m, density, clutter_m = _CLUTTER[kind]
    obstructed = 1.0  # the share of the way that runs below the top of the clutter
    if kind in HIGH_ANTENNAS_M:
        low_m, high_m = np.minimum(antenna_m, device_m), np.maximum(antenna_m, device_m)
        obstructed = np.clip((clutter_m - low_m) / np.maximum(high_m - low_m, 1e-9), 0, 1)
    return np.exp(flat_m * obstructed * math.log(1 - density) / size_m)


def fading_gain(normal_x: Value, normal_y: Value, k_factor: float) -> Value:
    """Return a Rician power gain of mean 1, from two standard normal draws. K = 0 is Rayleigh."""
    return ((normal_x + math.sqrt(2 * k_factor)) ** 2 + normal_y**2) / (2 * (k_factor + 1))


def gain_from_loss(loss_db: Value) -> Value:
    """Return the power that is received for each watt sent, under a loss in decibels."""
    return 10 ** (-loss_db / 10)


def spectral_efficiency(power_w: Value, gain: Value, noise_w: Value) -> Value:
    """Return Shannon's bits per second and hertz (interruption Eq. 7, priority Eq. 2)."""
    return np.log1p(power_w * gain / noise_w) / math.log(2)


# Sharing


def equal_share(capacity: Value, cap: Value, users: Value) -> Value:
    """Return what each of `users` gets of `capacity`, up to `cap` (interruption Eq. 5)."""
    return np.minimum(cap, capacity / np.maximum(users, 1))


def kkt_weight(work: Value, priority: Value = 1.0) -> Value:
    """Return the weight whose shares minimise the sum of priority x time (priority Eq. 43)."""
    return (work * priority) ** 0.5


def water_level(
    heaviest_first: Iterable[float], total: float, capacity: float, cap: float
) -> float:
    """Return the level at which the shares min(cap, level x weight) use all that can be used.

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
    """Return shares of `capacity` in proportion to `weights`. What `cap` frees goes to the rest."""
    level = water_level(sorted(weights, reverse=True), math.fsum(weights), capacity, cap)
    return (np.array(weights, dtype=np.float64) * level).clip(max=cap)


# Interruptions


def server_load(measure: str, cpu_hz: Value, cap_hz: Value, tasks: Value, cycles: Value) -> Value:
    """Return the load of a server that holds so many `tasks`, with `cycles` between them.

    Under the `measure` "backlog" it is their seconds of work (interruption Eq. 6). Under any other
    it is the fraction of the CPU that they hold, when one gets at most `cap_hz`.
    """
    if measure == "backlog":
        return cycles / cpu_hz
    return tasks * equal_share(cpu_hz, cap_hz, tasks) / cpu_hz


def interruption_probability(load: Value, sensitivity: float) -> Value:
    """Return the chance, from 0 to 1, that a server with that load is interrupted in a slot.

    This is the interruption paper's Eq. 10, read with both of its sides in percent.
    """
    return np.expm1(np.minimum(sensitivity * 100 * load, math.log(101))) / 100


def tolerated_load(draw: Value, sensitivity: float) -> Value:
    """Return the load whose `interruption_probability` is `draw`, which lies between 0 and 1.

    A server that has drawn that number is interrupted above this load. `sensitivity` can't be 0.
    """
    return np.log1p(100 * draw) / (100 * sensitivity)


# Energy and cost


def compute_energy_j(kappa: Value, cpu_hz: Value, cycles: Value) -> Value:
    """Return the energy that a device spends on `cycles` at that clock (priority Eq. 4)."""
    return kappa * cpu_hz**2 * cycles


def transmit_energy_j(power_w: Value, air_s: Value) -> Value:
    """Return the energy that a device spends on sending for `air_s` (priority Eq. 8)."""
    return power_w * air_s


def split_delay_s(device_s: Value, uplink_s: Value, server_s: Value, cloud_s: Value) -> Value:
    """Return a split task's delay from its parts' times (priority Eq. 11).

    The server's part and the cloud's part each follow their common uplink.
    """
    return np.maximum(device_s, uplink_s + np.maximum(server_s, cloud_s))


def latest_finish_s(arrival_s: Value, deadline_s: Value) -> Value:
    """Return the last instant that is on time, with a margin for the rounding of the clock."""
    return (arrival_s + deadline_s) * (1 + 1e-14) + 1e-12


def task_cost(
    late: Value, priority: Value, delay_s: Value, energy_j: Value, prices: Sequence[float]
) -> Value:
    """Return a task's cost in the objective's units (priority Eq. 22 and 23).

    `late` is 0 or 1. `prices` are those of a late task, a second and a joule, which a scenario has
    in `objective.prices`.
    """
    per_late, per_second, per_joule = prices
    return per_late * late * (1 + priority) + per_second * delay_s + per_joule * energy_j


# Priorities


def feature_score(value: Value, lowest: Value, highest: Value) -> Value:
    """Return 1 for the `lowest` value seen and 0 for the `highest`, or 0.5 if they are equal.

    This is one term of the priority paper's Eq. 12.
    """
    span = highest - lowest
    return np.where(span > 0, (highest - value) / np.where(span > 0, span, 1), 0.5)


def initial_priority(scores: Sequence[Value], weights: Sequence[float]) -> Value:
    """Return the weighted sum of the scores of size, cycles and deadline (priority Eq. 12)."""
    return sum(weight * score for weight, score in zip(weights, scores, strict=True))


def waiting_factor(waited_s: Value, delta: float, threshold_s: float) -> Value:
    """Return the factor that grows by `delta` for each `threshold_s` waited (priority Eq. 13)."""
    return delta * waited_s / threshold_s


def load_factor(load: Value, eta: float) -> Value:
    """Return the factor that falls from 1 as the load grows (priority Eq. 14)."""
    return 1 - eta * load


def urgency_factor(age_s: Value, deadline_s: Value) -> Value:
    """Return the fraction of the deadline that has passed (the text of priority Eq. 15)."""
    return np.minimum(age_s / deadline_s, 1.0)


def dynamic_priority(initial: Value, waiting: Value, load: Value, urgency: Value) -> Value:
    """Return a waiting task's priority, from the three factors above (priority Eq. 16)."""
    return initial + waiting * load * urgency


def queue_threshold(mean_priority: Value, load: Value, mu: float, nu: float) -> Value:
    """Return the priority above which a task joins the high queue (priority Eq. 17)."""
    return mu * mean_priority + nu * load
