"""The equations for plain numbers, against hand calculation and those for arrays."""

import numpy as np
import pytest

from desim import model
from desim.api import equations


def test_both_forms_of_each_equation_agree():
    rng = np.random.default_rng(0)
    for capacity, cap, cycles, priority in rng.uniform(0.1, 9, (50, 4)).tolist():
        users = float(rng.integers(6))
        share = equations.equal_share(capacity, cap, users)
        assert share == model.equal_share(capacity, cap, users)
        for measure in ("backlog", "utilisation"):
            load = equations.server_load(measure == "backlog", capacity, cap, users, cycles)
            assert load == model.server_load(measure, capacity, cap, users, cycles)
        energy_j = equations.compute_energy_j(0.3, capacity, cycles)
        assert energy_j == pytest.approx(model.compute_energy_j(0.3, capacity, cycles))
        task = users > 2, priority, cycles, energy_j
        assert equations.Prices(2, 3, 5).task_cost(*task) == model.task_cost(*task, (2, 3, 5))


def test_three_tasks_hold_three_of_four_cores_and_six_share_them():
    assert [equations.equal_share(12, 3, users) for users in (0, 3, 6)] == [3, 3, 2]
    assert [equations.server_load(False, 12, 3, users, 0) for users in (0, 3, 6)] == [0, 0.75, 1]
