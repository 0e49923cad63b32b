"""The confidence interval that tables and figures share."""

from typing import Any

from scipy.special import stdtrit


def half_width(deviation: Any, count: Any) -> Any:
    """Of Student's 95% interval for the mean of `count` independent values."""
    return deviation / count**0.5 * stdtrit(count - 1, 0.975)
