"""The one engine. `journeys` follows a task; `simulation` keeps the time."""
