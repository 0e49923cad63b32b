"""A discrete-event simulator of task offloading in industrial edge networks."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ._plumbing.docstrings import SourceDocstring

__version__ = "0.1.0"

# In a checkout, schedulers/, topologies/ and scenarios/ lie beside this package, not inside it.
if not Path(__file__).with_name("schedulers").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

# Each name is imported on first use, so that the command line starts at once.
_EXPORTS = {
    "api.allocator": ["Allocator", "Claim"],
    "api.control": ["Control"],
    "api.host": ["CellView", "HostView"],
    "api.plan": ["Plan"],
    "api.routes": ["Route"],
    "api.system": ["SystemView"],
    "_plumbing.errors": [
        "DesimError",
        "SchedulerWarning",
        "InputError",
        "OverloadWarning",
        "PluginError",
    ],
    "experiments.api": ["compare", "sweep"],
    "experiments.own_metrics": ["Metric"],
    "experiments.results": ["load_results"],
    "experiments.statistics": ["summarise"],
    "api.placement": ["CLOUD", "DEFER", "NO_BACKUP", "ON_DEVICE", "REJECT", "Placement"],
    "reporting": ["report"],
    "rl.envs": ["gym_env", "parallel_env"],
    "engine.runner": ["simulate"],
    "scenario": ["Scenario"],
    "api.scheduler": ["Scheduler"],
    "sizing": ["size"],
    "scenario.topology": ["Topology"],
    "api.tasks": ["TaskRow", "Tasks"],
    "trace.codes": ["HIGH_QUEUE", "LOW_QUEUE"],
    "trace.finished": ["Finished"],
    "trace.run": ["Run", "load"],
    "rl.training": ["train"],
    "rl.learning.scheduler": ["Learned"],
}
_MODULES = ["model", "plots", "views"]

if TYPE_CHECKING:
    from . import model as model
    from . import plots as plots
    from . import views as views
    from ._plumbing.errors import DesimError as DesimError
    from ._plumbing.errors import InputError as InputError
    from ._plumbing.errors import OverloadWarning as OverloadWarning
    from ._plumbing.errors import PluginError as PluginError
    from ._plumbing.errors import SchedulerWarning as SchedulerWarning
    from .api.allocator import Allocator as Allocator
    from .api.allocator import Claim as Claim
    from .api.control import Control as Control
    from .api.host import CellView as CellView
    from .api.host import HostView as HostView
    from .api.placement import CLOUD as CLOUD
    from .api.placement import DEFER as DEFER
    from .api.placement import NO_BACKUP as NO_BACKUP
    from .api.placement import ON_DEVICE as ON_DEVICE
    from .api.placement import REJECT as REJECT
    from .api.placement import Placement as Placement
    from .api.plan import Plan as Plan
    from .api.routes import Route as Route
    from .api.scheduler import Scheduler as Scheduler
    from .api.system import SystemView as SystemView
    from .api.tasks import TaskRow as TaskRow
    from .api.tasks import Tasks as Tasks
    from .engine.runner import simulate as simulate
    from .experiments.api import compare as compare
    from .experiments.api import sweep as sweep
    from .experiments.own_metrics import Metric as Metric
    from .experiments.results import load_results as load_results
    from .experiments.statistics import summarise as summarise
    from .reporting import report as report
    from .rl.envs import gym_env as gym_env
    from .rl.envs import parallel_env as parallel_env
    from .rl.learning.scheduler import Learned as Learned
    from .rl.training import train as train
    from .scenario import Scenario as Scenario
    from .scenario.topology import Topology as Topology
    from .sizing import size as size
    from .trace.codes import HIGH_QUEUE as HIGH_QUEUE
    from .trace.codes import LOW_QUEUE as LOW_QUEUE
    from .trace.finished import Finished as Finished
    from .trace.run import Run as Run
    from .trace.run import load as load
else:
    __all__ = sorted(name for names in _EXPORTS.values() for name in names)

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f".{name}", __name__)
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f".{module}", __name__), name)
                if isinstance(value, type) and not value.__doc__:  # as when it is compiled
                    value.__doc__ = SourceDocstring()
                return value
        raise AttributeError(f"module 'desim' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *_MODULES]
