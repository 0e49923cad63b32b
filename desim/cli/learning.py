"""`desim train`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from .options import ScenarioName, Settings, load_scenario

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
) -> None:
    """Train a learned scheduler, and print it beside greedy and planner."""
    from .. import plots
    from .._plumbing.atomic import write_atomically
    from .._plumbing.wording import slug
    from ..engine.offered_load import OfferedLoad
    from ..engine.scheduler_specs import name_of
    from ..experiments.api import conduct, define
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
        ahead = OfferedLoad(loaded)
        slots = (
            round(ahead.slots * _EVALUATION_TASKS / max(ahead.tasks, 1)) + loaded.time.warmup_slots
        )
        shorter = (
            {"time.slots": max(slots, 20)} if loaded.time.slots and slots < ahead.slots > 20 else {}
        )
        rivals = {name: str(out), "greedy": "greedy", "planner": "planner"}
        trial = define(loaded, schedulers=rivals, seeds=_EVALUATION_SEEDS, overrides=shorter)
        results = conduct(trial, progress=progress)

    curve = [line.split(",") for line in (out / "curve.csv").read_text().splitlines()[1:]]
    display.show_table(curve[::-5][::-1], ["Steps", "CPU seconds", "Mean objective"], left=0)
    print(f"\nOn {_EVALUATION_SEEDS} seeds that training never saw, with 95% intervals\n")
    header, *rows = results.rows()
    display.show_table(rows, header)
    for note in results.notes():
        print(f"\n{note}")
    print(f"\nSaved in {out}. To use it:")
    changes = [word for setting in settings or () for word in ("--set", setting)]
    print(" ", shlex.join(["desim", "run", scenario, *changes, "--policy", str(out)]))
