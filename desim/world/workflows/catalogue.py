"""Numbers the names of a run's stages, and the kinds of work that they are."""

from collections.abc import Iterable, Mapping

from ...scenario.demand import TaskClass
from ..stage_graphs import Kind


class Catalogue:
    """Gives a number to each name of a stage, and to each kind of work, as they come up."""

    def __init__(
        self, classes: Mapping[str, TaskClass], speedups: Iterable[dict[str, float] | float]
    ) -> None:
        self._classes = classes
        self._sped_up = {name for table in speedups if isinstance(table, dict) for name in table}
        self.names: dict[str, int] = {}
        self.kinds = {Kind(n, None, own.run_on): i for i, (n, own) in enumerate(classes.items())}
        self.labels: dict[str, set[str]] = {}  # each class's stages and programs

    def number(self, stage: str) -> int:
        return self.names.setdefault(stage, len(self.names))

    def kind(
        self,
        task_class: str,
        stage: str,
        run_on: tuple[str, ...] | None = None,
        program: str | None = None,
    ) -> int:
        """Return the number of a stage's kind. Equal places and speedups make one kind."""
        kind = Kind(
            task_class,
            self._if_sped_up(task_class, stage),
            run_on or self._classes[task_class].run_on,
            self._if_sped_up(task_class, program) if program else None,
        )
        return self.kinds.setdefault(kind, len(self.kinds))

    def _if_sped_up(self, task_class: str, label: str) -> str | None:
        self.labels.setdefault(task_class, set()).add(label)
        is_named = label in self._sped_up or f"{task_class}.{label}" in self._sped_up
        return label if is_named else None
