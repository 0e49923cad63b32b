"""What the learned schedulers share: networks, rollouts, buffers, the training loop and files."""

from ..._plumbing.errors import require_extra

require_extra("learn", "torch", "safetensors")
