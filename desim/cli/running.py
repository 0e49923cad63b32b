"""`desim run` and `list`."""

import enum
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .._plumbing.garbage import importing
from .options import SCHEDULER_HELP, Out, ScenarioName, Seed, Settings, load_scenario, new_folder

if TYPE_CHECKING:
    from ..trace.run import Run

_MOST_CAUSES = 5
_MOST_STEPS = 40_000  # of late tasks: some thousands of them, which give shares to within a point


class TraceLevel(enum.StrEnum):
    events = "events"
    tasks = "tasks"
    none = "none"


def run(
    scenario: ScenarioName,
    scheduler: Annotated[
        str | None, typer.Option("--scheduler", "-s", metavar="SCHEDULER", help=SCHEDULER_HELP)
    ] = None,
    policy: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A policy that `desim train` saved.")
    ] = None,
    seed: Seed = None,
    settings: Settings = None,
    trace: Annotated[
        TraceLevel, typer.Option(case_sensitive=False, help="The tables to keep.")
    ] = TraceLevel.events,
    out: Out = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary alone.")] = False,
) -> None:
    """Simulate a scenario, print its summary and save its trace."""
    with importing():
        from .._plumbing import summaries, wording
        from .._plumbing.records import policy_record, to_json
        from .._plumbing.user_code import one_run
        from ..engine.runner import simulate
        from ..engine.scheduler_specs import SchedulerSpec, create, name_of
        from . import display

    with one_run(isolated=True), ExitStack() as stack:
        loaded = load_scenario(scenario, settings)
        spec: SchedulerSpec = scheduler or loaded.scheduler
        if policy:
            spec = scheduler or policy_record(policy)["algorithm"]
            spec = create(spec, loaded, policy=policy)
        if out is None and trace != "none":
            out = stack.enter_context(new_folder("runs", loaded.name, name_of(spec)))
        progress = stack.enter_context(display.progress_bars())
        result = simulate(
            loaded, spec, seed=seed, trace=trace.value, out=out, progress=partial(progress, "slots")
        )
    if as_json:
        print(to_json(result.summary))
    else:
        print(f"{loaded.name} under {result.scheduler}, seed {result.seed}\n")
        _tell_of_lateness(result)
        display.show_table(
            summaries.summary_rows(result.summary, wording.currency_of(result.record))
        )
        if classes := summaries.class_rows(result.summary):
            print()
            display.show_table(classes[1:], classes[0])
        if out:
            print(f"\nSaved in {out}")


def _tell_of_lateness(result: "Run") -> None:
    from .._plumbing import wording
    from . import display

    if not result.summary["on_time_ratio"] < 1:
        return
    if not result.has("tasks"):
        print("Some tasks were late. With a trace, desim says why.\n")
        return
    from ..analysis.lateness import estimate, finding

    found = estimate(result, _MOST_STEPS)
    print(finding(result, found), end="\n\n")
    if len(found.causes) > 1:
        counts = [own[:3] for own in found.causes[:_MOST_CAUSES]]
        if rest := found.causes[_MOST_CAUSES:]:
            sums = sum(own.tasks for own in rest), sum(own.share for own in rest)
            counts.append((f"had {wording.plural(len(rest), 'other cause')}", *sums))
        rows = [(cause, f"{tasks:,}", wording.percent(share, 1)) for cause, tasks, share in counts]
        display.show_table(rows, ["A task that was late", "Tasks", "Share"])
        print(found.caveat + "\n" * bool(found.caveat))


def list_plugins() -> None:
    """List schedulers, allocators, topologies and bundled scenarios."""
    from .._plumbing import plugins
    from ..scenario import bundled
    from . import display

    for kind, title in plugins.GROUPS.items():
        rows = [(f"  {name}", plugins.description(kind, name)) for name in plugins.registered(kind)]
        display.show_table(sorted(rows), [title.capitalize(), ""], left=2)
        print()
    first_lines = {
        name: path.read_text("utf-8").splitlines()[0] for name, path in bundled().items()
    }
    rows = [(f"  {name}", line.lstrip("# ")) for name, line in first_lines.items()]
    display.show_table(rows, ["Scenarios", ""], left=2)
