"""One random stream for each source of randomness, so that no source disturbs another."""

import zlib
from dataclasses import dataclass

import numpy as np

from .._plumbing.arrays import Floats
from ..scenario.distributions import Distribution


@dataclass(frozen=True)
class Streams:
    """The random streams of one seed. Each is known by a name, and independent of the others."""

    seed: int

    def rng(self, name: str, *indices: int) -> np.random.Generator:
        """Return a new generator at the start of the stream with this name and these indices."""
        key = (zlib.crc32(name.encode()), *indices)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def draw(self, name: str, distribution: Distribution, count: int) -> Floats:
        """`count` values from the start of the stream `name`."""
        if distribution.kind == "constant":
            return np.full(count, distribution.mean)
        return distribution.draw(self.rng(name), count)
