"""Has a plan's policies trained and its runs made, by workers, unless they are stored already."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from .._plumbing.atomic import write_atomically
from .._plumbing.errors import warn
from .._plumbing.records import EXPERIMENT_STORE, POLICY_RECORD
from .jobs import Job
from .plan import Plan
from .store import Store
from .workers import Workers

Progress = Callable[[str, int, int], None]
Wanted = Iterable[tuple[str, Callable[[], Job]]]  # each run's key, and what makes its job


class Executor:
    """Trains a plan's missing policies as it is made, and then makes any runs that are asked for.

    `untrained` says why each policy that is still missing could not be trained. `made` and `reused`
    count the runs.
    """

    def __init__(self, plan: Plan, workers: Workers, store: Store, report: Progress) -> None:
        self._workers, self.store, self._report = workers, store, report
        self._files = {path for cell in plan.cells for path in cell.job.files.values()}
        self.untrained = _train(plan, workers, report)
        self.reused = self.made = 0

    def run(self, wanted: Callable[[], Wanted]) -> dict[str, str]:
        """Make and store the `wanted` runs that are missing, and return any errors by key."""
        store, errors = self.store, {}
        stored = Counter(store.get(key) is not None for key, _ in wanted())
        total = self.reused + self.made + stored.total()
        self.reused += stored[True]
        missing = ((key, job()) for key, job in wanted() if store.get(key) is None)
        for key, (summary, error) in self._workers.run(missing, self._files):
            if summary is None:
                errors[key] = error or ""
            else:
                store.put(key, summary)
            self.made += 1
            self._report("runs", self.reused + self.made, total)
        return errors


@contextmanager
def executing(
    plan: Plan, folder: Path, jobs: int | None, cluster: object, progress: Progress | None
) -> Iterator[Executor]:
    """Provide an executor with its workers and its store, and close both afterwards."""
    if cluster is None:
        workers = Workers(jobs)
    else:
        from .cluster import Cluster

        if jobs is not None:
            warn("jobs is unused, since the cluster's own workers make the runs.")
        workers = Cluster(cluster)
    folder.mkdir(parents=True, exist_ok=True)
    with closing(workers), closing(Store(folder / EXPERIMENT_STORE)) as store:
        yield Executor(plan, workers, store, progress or (lambda unit, done, total: None))


def _train(plan: Plan, workers: Workers, report: Progress) -> dict[Path, str]:
    """Train the missing policies, and return the error for each whose training failed."""
    missing = {
        path: job for path, job in plan.trainings.items() if not (path / POLICY_RECORD).exists()
    }
    errors = {}
    if missing:
        report("policies", 0, len(missing))
        files = {path for job in missing.values() for path in job.files.values()}
        for done, (path, (policy, error)) in enumerate(workers.run(missing.items(), files), 1):
            if policy is None:
                errors[path] = f"Its training failed: {error}"
            else:
                path.mkdir(parents=True, exist_ok=True)
                for name in sorted(policy, key=lambda name: name == POLICY_RECORD):
                    write_atomically(path / name, policy[name])
            report("policies", done, len(missing))
    return errors
