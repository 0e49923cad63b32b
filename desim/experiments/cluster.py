"""Runs jobs on a Dask cluster, whose workers need share no disk with this machine."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .._plumbing.errors import InputError, require_extra
from .fingerprints import Fingerprints, installation
from .jobs import Job, Outcome, mirrored, perform
from .workers import Tag, Workers, as_they_finish

require_extra("cluster", "distributed")

import distributed  # noqa: E402

_JOBS_UNDER_WAY = 2000  # enough for any cluster, and for workers that have yet to join


class _Copies(distributed.WorkerPlugin):
    """Puts the files on each worker, also on those that join or restart later."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self.files = files

    def setup(self, worker: Any) -> None:
        self.folder = tempfile.TemporaryDirectory(dir=worker.local_directory)
        self.fingerprints = Fingerprints()
        for path, data in self.files.items():
            copy = mirrored(Path(self.folder.name), path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)

    def teardown(self, worker: Any) -> None:
        self.folder.cleanup()


def _perform_on_copies(job: Job, copies: str, wanted: str) -> Outcome:
    """In a worker, perform a job on the worker's copies of its files.

    A worker with other code refuses it, since its results would be stored as those of our code.
    """
    worker = distributed.get_worker()
    plugin: Any = worker.plugins.get(copies)
    if plugin is None:  # a job can start before the news of its cancellation arrives
        return Outcome(None, "Its experiment was stopped.")
    remedy = "Install the same on it, and restart it."
    if (here := installation()) != wanted:
        return Outcome(None, f"The worker {worker.address} has {here}, not {wanted}. {remedy}")
    for module, expected in job.modules.items():
        if plugin.fingerprints.of_module(module) != expected:
            lack = f"The worker {worker.address} lacks {module}, or has other source for it."
            return Outcome(None, f"{lack} {remedy}")
    return perform(job, Path(plugin.folder.name))


class Cluster(Workers):
    """The workers of a Dask cluster."""

    def __init__(self, cluster: object) -> None:
        """`cluster` is a scheduler's address, or a client, which is then left open."""
        self._cleanup = ExitStack()
        self._client: Any = cluster
        self._sent: dict[frozenset[str], str] = {}
        try:
            if not isinstance(cluster, distributed.Client):
                self._client = distributed.Client(cluster, timeout=10, set_as_default=False)
                self._cleanup.callback(self._client.close)
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {cluster}: {error}") from None

    def run(
        self, jobs: Iterable[tuple[Tag, Job]], paths: Iterable[str]
    ) -> Iterator[tuple[Tag, Outcome]]:
        name, wanted = self._send(frozenset(paths)), installation()
        executor = self._client.get_executor(pure=False)
        self._cleanup.callback(executor.shutdown, wait=False)  # which cancels what is under way
        for tag, _, future in as_they_finish(
            jobs,
            lambda job: executor.submit(_perform_on_copies, job, name, wanted),
            _JOBS_UNDER_WAY,
        ):
            error = "It was cancelled." if future.cancelled() else future.exception()
            yield (
                tag,
                Outcome(None, f"The cluster lost it: {error!r}") if error else future.result(),
            )

    def close(self) -> None:
        self._cleanup.close()

    def _send(self, paths: frozenset[str]) -> str:
        """Copy files to all workers, only once, and return the name of the copies."""
        if paths not in self._sent:
            found = (file for path in map(Path, paths) for file in (path, *path.glob("policy.*")))
            copies = _Copies({str(file): file.read_bytes() for file in found if file.is_file()})
            name = self._sent[paths] = f"desim-{uuid.uuid4().hex}"
            self._client.register_plugin(copies, name)
            self._cleanup.callback(self._client.unregister_worker_plugin, name)
        return self._sent[paths]
