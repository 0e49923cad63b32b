"""The engine's core. It knows nothing of scenarios, schedulers or tables. Start at `task`."""
