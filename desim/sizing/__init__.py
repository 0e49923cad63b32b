"""Finds the cheapest design of a plant that meets some requirements.

A `Search` makes an `Assessment` of one `Design` after another. That has a `Case` for the long run,
and one for each loss that the design must survive. A case is a sequential test on a stratified
sample: it has the `Sampler` add runs to each `Stratum` of time, and looks at its `Estimate`s, until
they give a verdict. docs/sizing.md explains the method.
"""

from .api import size

__all__ = ["size"]
