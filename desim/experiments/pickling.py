"""A program's own plugins, processes and metrics as bytes, which each run copies for itself."""

import inspect
import io
import pickle
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import cloudpickle

from .._plumbing.errors import InputError
from .._plumbing.imports import is_installed
from .._plumbing.user_code import Modules
from ..engine.scheduler_specs import SchedulerSpec, name_of


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Leaves out the random id with which cloudpickle would find a class that it has seen.

    With it, runs would share the class and its state, and equal code would give unequal bytes.
    """

    def reducer_override(self, value: object) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and len(reduced) > 2:
            make, (*definition, _, extra), *state = reduced
            state[0][0].pop("__slotnames__", None)  # which pickling an instance leaves behind
            return make, (*definition, None, extra), *state
        return reduced


def pickled(
    spec: SchedulerSpec,
    processes: Sequence[object],
    shared: Modules,
    metrics: Mapping[str, object] = {},
    allocators: Mapping[str, object] = {},
) -> bytes:
    """Pickle a scheduler together with the processes, metrics and allocators of its runs.

    The user's own modules go into the bytes as they are in memory, which is also how they run.
    `shared` are the modules that the scenario names too, which must not be loaded a second time.
    Raises InputError if something can't be pickled.
    """
    homes = map(inspect.getmodule, (spec, *processes, *metrics.values(), *allocators.values()))
    files = (Path(getattr(home, "__file__", None) or "_") for home in homes)
    folders = {Path.cwd(), *(file.absolute().parent for file in files)}
    own = [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("desim", "__main__", "__mp_main__")
        and inspect.ismodule(module)
        and (file := str(vars(module).get("__file__"))).endswith(".py")
        and (file.startswith(tuple(map(str, folders))) or module in shared.values())
        and module.__name__ == name
        and not is_installed(Path(file))
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        by_file = {str(file): module for file, module in shared.items() if module in own}
        _Pickler(frozen := io.BytesIO()).dump((spec, processes, metrics, allocators, by_file))
    except (pickle.PicklingError, TypeError) as error:
        others = " or a process" * bool(processes) + " or a metric" * bool(metrics)
        others += " or an allocator" * bool(allocators)
        raise InputError(
            f"{name_of(spec)}{others} can't be copied for each run: "
            f"{error}. Open files and the like once the run starts, or name it as file.py:Name."
        ) from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)
    return frozen.getvalue()
