"""For plugins that are compiled, as the built-in ones are."""

from .._plumbing.stopping import heed_signals

__all__ = ["heed_signals"]
