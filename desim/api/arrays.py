"""The types of the arrays that plugins are given, for their annotations."""

from .._plumbing.arrays import Bools, Floats, Ints

__all__ = ["Bools", "Floats", "Ints"]
