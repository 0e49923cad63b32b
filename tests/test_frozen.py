"""No change to the engine moves a seeded result unnoticed."""

import json

import pytest
from frozen import CASES, FILE, figures

FROZEN = json.loads(FILE.read_text())


@pytest.mark.parametrize("case", CASES)
def test_a_seeded_result_is_unchanged(case):
    assert figures(case) == pytest.approx(FROZEN[case], rel=1e-10, abs=1e-9)
