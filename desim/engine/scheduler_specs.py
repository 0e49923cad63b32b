"""How a scheduler is made from a name, a class, an instance or a policy's folder."""

import inspect
import os
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from .._plumbing import plugins
from .._plumbing.errors import DesimError, InputError, PluginError, suggestion
from .._plumbing.records import policy_record
from ..api.scheduler import Scheduler
from ..scenario import Scenario
from .bindings import BINDINGS

SchedulerSpec: TypeAlias = str | type[Scheduler] | Scheduler
# Uncached, this would be a twentieth of a very short run.
_signature: Callable[[type], inspect.Signature] = lru_cache(32)(inspect.signature)


def policy_folder(spec: object) -> Path | None:
    """The folder that `spec` names, if it is that of a policy and no registered name."""
    if (
        isinstance(spec, str)
        and spec.casefold() not in plugins.registered("scheduler")
        and os.path.isdir(spec)
    ):
        return Path(spec)
    return None


def name_of(spec: SchedulerSpec) -> str:
    """The name that a scheduler has in results and under `[scheduler_options]`."""
    if folder := policy_folder(spec):
        return folder.absolute().name
    if isinstance(spec, str):
        return spec.rpartition(":")[2] if ":" in spec else spec.strip().casefold()
    plugin = spec if isinstance(spec, type) else type(spec)
    value = f"{plugin.__module__}:{plugin.__name__}"
    names = (
        name for name, entry in plugins.registered("scheduler").items() if entry.value == value
    )
    return next(names, plugin.__name__)


def class_of(spec: SchedulerSpec) -> type[Scheduler]:
    """The class that `spec` stands for. It raises InputError if that is no scheduler."""
    if folder := policy_folder(spec):
        spec = policy_record(folder)["algorithm"]
    if isinstance(spec, str):
        return plugins.find("scheduler", spec, Scheduler)
    plugin = spec if isinstance(spec, type) else type(spec)
    if not issubclass(plugin, Scheduler):
        raise InputError(f"{spec!r} is not a scheduler. Subclass desim.Scheduler, or give a name.")
    return plugin


def create(spec: SchedulerSpec, scenario: Scenario, **extra_options: object) -> Scheduler:
    """The scheduler that `spec` stands for, with its options from the scenario."""
    if folder := policy_folder(spec):
        return create(policy_record(folder)["algorithm"], scenario, policy=folder)
    plugin, name = class_of(spec), name_of(spec)
    if isinstance(spec, Scheduler):
        return spec
    options = scenario.options_of(name) | extra_options
    where = f"scheduler_options.{name}"
    common = {key: value for key in BINDINGS if (value := options.pop(key, None)) is not None}
    for key, value in common.items():
        if value not in (True, False):
            raise scenario.error(f"{where}.{key}", "It must be true or false.")
    signature = _signature(plugin)
    try:
        signature.bind(**options)
    except TypeError as error:
        known = [*signature.parameters, *BINDINGS]
        for key in options.keys() - known:
            message = f"{name} has no such option. {suggestion(key, known)}"
            raise scenario.error(f"{where}.{key}", message) from None
        raise scenario.error(where, f"{name} is {error}.") from None
    try:
        scheduler = plugin(**options)
    except DesimError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError.wrapping(error, f"Scheduler {name} failed to start") from error
    for key, value in common.items():
        setattr(scheduler, key, value)
    return scheduler
