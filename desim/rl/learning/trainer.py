"""The one training loop: play, update, note the curve, keep a checkpoint, and save the policy."""

import dataclasses
import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch

import desim

from ..._plumbing.atomic import write_atomically
from ..._plumbing.errors import suggestion
from ..._plumbing.garbage import fewer_collections
from ..._plumbing.records import POLICY_FORMAT_VERSION, POLICY_RECORD
from ...engine.bindings import binding_in
from ...engine.scheduler_specs import name_of
from ...scenario import documents
from ...scenario.migration import migrated
from .. import Episode
from ..training import Training
from ..trial import slots_for
from . import files
from .algorithm import Algorithm
from .learner import Learner
from .networks import Seen, one_thread, own_generator
from .rollouts import Rollouts
from .settings import Settings

_POINTS_ON_THE_CURVE = 50
_SECONDS_BETWEEN_CHECKPOINTS = 10
_FIRST_TRAINING_SEED = 2**32  # evaluation counts its seeds from 0, so it never meets these


class Trainer:
    """Carries out one `Training`. It refuses a folder that holds a policy or another training."""

    def __init__(self, algorithm: type[Algorithm], training: Training) -> None:
        self._algorithm, self._training = algorithm, training
        self._device = _device(training.device)
        self._state, self._tensors = _checkpoint(training)
        self._settings = settings = _settings_for(algorithm, training, self._state.get("identity"))
        # A training goes on under the rules that it was started with.
        self._version = self._state.get("format_version", 1)
        scenario = _as_of(self._version, training.scenario)
        self._interface = algorithm.interface_type(settings.observation).of(
            scenario, settings.agents, settings.observation, None, settings.clocks, settings.powers
        )
        self._binding = binding_in(scenario.options_of(name_of(algorithm)))
        self._scenario = scenario
        if scenario.time.slots and scenario.time.slots > settings.episode_slots:
            episode = {"time.slots": settings.episode_slots, "time.warmup_slots": 0}
            self._scenario = scenario.with_overrides(episode)
        self._identity: dict[str, Any] = {
            "algorithm": training.algorithm,
            "name": scenario.name,
            "preset": training.preset,
            "seed": training.seed,
            "settings": settings.model_dump(mode="json"),
            "interface": json.loads(json.dumps(dataclasses.asdict(self._interface))),
            "scenario": scenario.to_dict(),
        }

    def run(self) -> None:
        self._require_same_training()
        with own_generator(), one_thread(), fewer_collections():
            self._train(self._training.out)

    def _train(self, out: Path) -> None:
        settings, interface, training = self._settings, self._interface, self._training
        state, tensors = self._state, self._tensors
        self._rng = np.random.default_rng([training.seed, state["steps"]])
        torch.manual_seed(int(self._rng.integers(2**62)))
        actor = self._algorithm.actor_for(interface, settings)
        with self._device:
            learner = self._algorithm.learner(actor.to(self._device), interface, settings)
        if tensors:
            files.restore(learner, tensors)
        rollouts = Rollouts(
            self._new_episode, interface, settings.envs, actor.history, self._device
        )
        out.mkdir(parents=True, exist_ok=True)

        rounds = max(1, settings.rollout // settings.envs)
        started_s, saved_s = time.process_time() - state["seconds"], time.monotonic()
        while state["steps"] < settings.steps:
            learner.left = 1 - settings.anneal * state["steps"] / settings.steps
            now = min(rounds, -((state["steps"] - settings.steps) // settings.envs))
            self._play_and_learn(learner, rollouts, now, state["steps"] / settings.steps)
            state["steps"] += now * settings.envs
            state["seconds"] = time.process_time() - started_s
            due = (len(state["curve"]) + 1) * settings.steps / _POINTS_ON_THE_CURVE
            if rollouts.costs and state["steps"] >= min(due, settings.steps):
                state["curve"].append([state["steps"], state["seconds"], np.mean(rollouts.costs)])
                rollouts.costs.clear()
            if time.monotonic() - saved_s > _SECONDS_BETWEEN_CHECKPOINTS:
                files.save_checkpoint(out, learner, state)
                saved_s = time.monotonic()
            if training.progress:
                training.progress(min(state["steps"], settings.steps), settings.steps)

        lines = [f"{steps},{seconds:.1f},{cost:.6g}\n" for steps, seconds, cost in state["curve"]]
        write_atomically(out / "curve.csv", "".join(["steps,cpu_s,mean_cost\n", *lines]).encode())
        provenance = {
            "format_version": self._version,
            "command": training.command,
            "desim": desim.__version__,
            "steps": state["steps"],
        }
        files.save_policy(out, actor.state_dict(), provenance | self._identity)
        (out / files.CHECKPOINT).unlink(missing_ok=True)

    def _play_and_learn(
        self, learner: Learner, rollouts: Rollouts, rounds: int, done: float
    ) -> None:
        is_early = self._interface.splits and done < self._settings.whole_tasks_first
        allowed = self._interface.actions.whole if is_early else np.ones(1, dtype=bool)
        open_actions, actor = torch.from_numpy(allowed).to(self._device), learner.actor

        def narrowed(seen: Seen) -> Seen:
            return seen._replace(masks=seen.masks & open_actions)

        def act(seen: Seen) -> tuple[torch.Tensor, torch.Tensor]:
            return learner.explore(actor.prepare(narrowed(seen)))

        if batch := rollouts.collect(act, rounds, with_following=bool(self._settings.gamma)):
            actor.standardise.update(batch.seen.rows[batch.seen.taken])
            learner.update(batch._replace(seen=narrowed(batch.seen)))

    def _require_same_training(self) -> None:
        started = self._state.setdefault("identity", self._identity)
        if self._version < POLICY_FORMAT_VERSION:
            document = migrated(started | {"format_version": self._version})["scenario"]
            started = started | {"scenario": desim.Scenario.recorded(document, Path()).to_dict()}
        for key, value in self._identity.items():
            if key == "scenario":
                is_same = files.comparable(started[key]) == files.comparable(value)
            elif key in ("settings", "interface"):  # an earlier version had fewer of them
                is_same = started[key].items() <= value.items()
            else:
                is_same = started.get(key) == value
            if not is_same:
                raise desim.InputError(
                    f"The training in {self._training.out} was started with another {key}. "
                    "Repeat its command, or choose another folder."
                )

    def _new_episode(self) -> Episode:
        for _ in range(100):
            scenario = self._algorithm.vary(self._scenario, self._rng)
            seed = int(self._rng.integers(_FIRST_TRAINING_SEED, 2**62))
            reward, most_steps = self._settings.reward, self._settings.episode_steps
            episode = Episode(
                scenario, seed, self._interface, reward, "none", self._binding, most_steps
            )
            if episode.turn:
                return episode
        raise desim.InputError("The episodes have no tasks. Raise the setting episode_slots.")


def _checkpoint(training: Training) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """The state and the tensors to go on from."""
    out = training.out
    if (out / POLICY_RECORD).exists():
        raise desim.InputError(f"{out} already holds a finished policy. Choose another folder.")
    if not (out / files.CHECKPOINT).exists():
        return {
            "format_version": POLICY_FORMAT_VERSION,
            "steps": 0,
            "seconds": 0.0,
            "curve": [],
        }, {}
    if not training.resume:
        raise desim.InputError(
            f"{out} holds an unfinished training. Add --resume to go on with it."
        )
    return files.read_checkpoint(out)


def _as_of(version: int, scenario: desim.Scenario) -> desim.Scenario:
    """What the scenario meant in that version of the format."""
    today = scenario.to_dict()
    then = migrated({"format_version": version, "scenario": today})["scenario"]
    changes = {
        f"{table}.{key}": value
        for table in then
        if then[table] != today.get(table)
        for key, value in then[table].items()
        if value != today.get(table, {}).get(key)
    }
    return scenario.with_overrides(changes) if changes else scenario


def _settings_for(
    algorithm: type[Algorithm], training: Training, started: dict[str, Any] | None
) -> Settings:
    """A training that has been `started` keeps all that the user doesn't state."""
    if training.preset not in algorithm.presets:
        remedy = suggestion(training.preset, algorithm.presets)
        raise desim.InputError(f"{training.algorithm} has no preset {training.preset!r}. {remedy}")
    stated = training.settings | ({} if training.steps is None else {"steps": training.steps})
    chosen = dict(started["settings"] if started else algorithm.presets[training.preset])
    usual = None if started or _is_slotted(training.scenario) else "task"
    if not started and (stated.get("agents") or chosen.get("agents") or usual) == "task":
        chosen |= {
            "agents": "task",
            **(algorithm.for_each_task if training.preset == "tuned" else {}),
        }
    settings = documents.validate(Settings, chosen | stated, "The training's settings", Path())
    if started or "episode_slots" in stated or not settings.episode_steps:
        return settings
    # However short its slots are, an episode is to see the plant under load.
    slots = max(settings.episode_slots, slots_for(training.scenario, settings.episode_steps))
    return settings.model_copy(update={"episode_slots": slots})


def _is_slotted(scenario: desim.Scenario) -> bool:
    """Whether new work is decided at the starts of slots alone."""
    classes = scenario.task_classes().values()
    if any(own.has_stages for own in classes):
        return False
    if scenario.time.decide == "per_slot" or not scenario.time.carry_over:
        return True
    has_other_sources = scenario.tasks.file or scenario.process_names()
    return not has_other_sources and all(
        c.arrivals and c.arrivals.kind == "slotted" for c in classes
    )


def _device(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError) as error:
        reason = str(error).partition("\n")[0]
        raise desim.InputError(f"The device {name!r} can't be used: {reason}. Try cpu.") from None
