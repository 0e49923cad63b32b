"""The categories of the trace. The engine records an index, and the tables show its name."""

OUTCOMES = ("completed", "rerouted", "fell_back", "unreachable", "dropped")
COMPLETED, REROUTED, FELL_BACK, UNREACHABLE, DROPPED = range(len(OUTCOMES))

TIERS = ("device", "server", "cloud")
DEVICE_PART, SERVER_PART, CLOUD_PART = range(len(TIERS))

QUEUES = ("high", "low")
CAUSES = ("load", "scripted", "random")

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
)
(
    ARRIVAL,
    DECISION,
    DEFERRAL,
    UPLINK,
    HOP,
    QUEUED,
    COMPUTE_START,
    COMPUTE_END,
    REROUTE,
    FALLBACK,
    NO_ROUTE,
    DROP,
    PRIORITY,
    PROMOTION,
    DEMOTION,
    INTERRUPTION,
    RECOVERY,
    LINK_DOWN,
    LINK_UP,
) = range(len(KINDS))

NONE = -1
