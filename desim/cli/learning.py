"""`desim train`."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from .options import ScenarioName, Settings, load_scenario

if TYPE_CHECKING:
    from ..scenario import Scenario

_EVALUATION_SEEDS = 20
_EVALUATION_TASKS = 4_000


def train(
    scenario: ScenarioName,
    algorithm: Annotated[
        str, typer.Option("--scheduler", "-s", metavar="ALGORITHM", help="Such as maa2c.")
    ],
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Default: the preset's.")
    ] = None,
    preset: Annotated[
        str, typer.Option(metavar="tuned|paper", help="The hyperparameters.")
    ] = "tuned",
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The training's seed.")] = 0,
    settings: Settings = None,
    tune: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Change a hyperparameter.")
    ] = None,
    device: Annotated[str, typer.Option(metavar="NAME", help="A torch device.")] = "cpu",
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the checkpoint.")] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: policies/ALGORITHM-SCENARIO-SEED.")
    ] = None,
    compare: Annotated[
        bool, typer.Option("--compare/--no-compare", help="End with a comparison with the rules.")
    ] = True,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The most cores to use. Default: all."),
    ] = None,
) -> None:
    """Train a learned scheduler, and print it beside random, greedy and planner."""
    from .. import plots
    from .._plumbing.atomic import write_atomically
    from .._plumbing.wording import slug
    from ..engine.scheduler_specs import name_of
    from ..plots.style import Chart
    from ..rl import training
    from ..scenario.overrides import parse_settings
    from . import display

    loaded, name = load_scenario(scenario, settings), name_of(algorithm)
    out = out or Path("policies", slug(name, loaded.name, seed))
    with display.progress_bars() as progress:
        training.train(
            loaded,
            algorithm,
            out,
            steps=steps,
            preset=preset,
            seed=seed,
            device=device,
            resume=resume,
            settings=parse_settings(tune or ()),
            command=shlex.join(["desim", *sys.argv[1:]]),
            progress=lambda done, total: progress("steps", done, total),
        )
    chart = Chart("curve", "", lambda ax: plots.learning_curves({name: out}, ax=ax))
    write_atomically(out / "curve.png", chart.render("png"))
    curve = [line.split(",") for line in (out / "curve.csv").read_text().splitlines()[1:]]
    display.show_table(curve[::-5][::-1], ["Steps", "CPU seconds", "Mean objective"], left=0)
    if compare:
        _compare(loaded, name, out, jobs)
    print(f"\nSaved in {out}. To use it:")
    changes = [word for setting in settings or () for word in ("--set", setting)]
    print(" ", shlex.join(["desim", "run", scenario, *changes, "--policy", str(out)]))


def _compare(scenario: "Scenario", name: str, policy: Path, jobs: int | None) -> None:
    from ..experiments.api import conduct, define
    from ..rl.trial import shortened
    from . import display

    rivals = {name: str(policy)} | {rule: rule for rule in ("random", "greedy", "planner")}
    brief = shortened(scenario, _EVALUATION_TASKS)
    trial = define(brief, schedulers=rivals, seeds=_EVALUATION_SEEDS)
    with display.progress_bars() as progress:
        results = conduct(trial, jobs=jobs, progress=progress)
    print(f"\nOn {_EVALUATION_SEEDS} seeds that training never saw, with 95% intervals\n")
    header, *rows = results.rows()
    display.show_table(rows, header)
    for note in results.notes():
        print(f"\n{note}")
