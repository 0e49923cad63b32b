"""The categories of the trace. The engine records an index, and the tables show its name."""

from typing import Final

NONE: Final = -1

OUTCOMES = ("completed", "rerouted", "fell_back", "unreachable", "dropped", "rescheduled")
COMPLETED: Final = 0
REROUTED: Final = 1
FELL_BACK: Final = 2
UNREACHABLE: Final = 3
DROPPED: Final = 4
RESCHEDULED: Final = 5

TIERS = ("device", "server", "cloud", "backup")
DEVICE_PART: Final = 0
SERVER_PART: Final = 1
CLOUD_PART: Final = 2
BACKUP_PART: Final = 3

# An event's tag holds its tier. For a pipeline it also has, each plus 1, its stage and its source.
STAGE_SHIFT: Final = 4
SOURCE_SHIFT: Final = 34

QUEUES = ("high", "low")
HIGH_QUEUE: Final = 0
LOW_QUEUE: Final = 1

CAUSES = ("load", "scripted", "random", "maintenance", "battery")
LOAD: Final = 0
SCRIPTED: Final = 1
MAINTENANCE: Final = 3
BATTERY: Final = 4

KINDS = (
    "arrival",
    "decision",
    "defer",
    "uplink",
    "hop",
    "queued",
    "compute_start",
    "compute_end",
    "reroute",
    "fallback",
    "unreachable",
    "drop",
    "priority",
    "promotion",
    "demotion",
    "interruption",
    "recovery",
    "link_down",
    "link_up",
    "new_cpu",
    "new_rate",
    "result",
    "downlink",
    "delivery",
    "reschedule",
    "lost",
    "no_place",
    "ready",
    "input",
    "cancel",
    "migrate",
    "rerun",
    "held",
)
ARRIVAL: Final = 0
DECISION: Final = 1
DEFERRAL: Final = 2
UPLINK: Final = 3
HOP: Final = 4
QUEUED: Final = 5
COMPUTE_START: Final = 6
COMPUTE_END: Final = 7
REROUTE: Final = 8
FALLBACK: Final = 9
NO_ROUTE: Final = 10
DROP: Final = 11
PRIORITY: Final = 12
PROMOTION: Final = 13
DEMOTION: Final = 14
INTERRUPTION: Final = 15
RECOVERY: Final = 16
LINK_DOWN: Final = 17
LINK_UP: Final = 18
NEW_CPU: Final = 19
NEW_RATE: Final = 20
RESULT: Final = 21
DOWNLINK: Final = 22
DELIVERY: Final = 23
RESCHEDULE: Final = 24
LOST: Final = 25
NO_PLACE: Final = 26
READY: Final = 27
INPUT: Final = 28
CANCEL: Final = 29
MIGRATE: Final = 30
RERUN: Final = 31
HELD: Final = 32
