"""Runs jobs on a Dask cluster, whose workers need share no disk with this machine."""

import tempfile
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .. import __version__
from .._plumbing.errors import InputError, require_extra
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
        for path, data in self.files.items():
            copy = mirrored(Path(self.folder.name), path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(data)

    def teardown(self, worker: Any) -> None:
        self.folder.cleanup()


def _perform_on_copies(job: Job, copies: str, version: str) -> Outcome:
    if version != __version__:
        return Outcome(None, f"A worker has desim {__version__}. Install {version} on it.")
    plugin: Any = distributed.get_worker().plugins[copies]
    return perform(job, Path(plugin.folder.name))


class Cluster(Workers):
    def __init__(self, cluster: object) -> None:
        """`cluster` is a scheduler's address, or a client, which is then left open."""
        self._owned = not isinstance(cluster, distributed.Client)
        try:
            self._client: Any = (
                cluster
                if not self._owned
                else distributed.Client(cluster, timeout=10, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {cluster}: {error}") from None

    def run(
        self, jobs: Iterable[tuple[Tag, Job]], paths: Iterable[str]
    ) -> Iterator[tuple[Tag, Outcome]]:
        files = [
            f for path in map(Path, paths) for f in (path, *path.glob("policy.*")) if f.is_file()
        ]
        name = f"desim-{uuid.uuid4().hex}"
        self._client.register_plugin(
            _Copies({str(file): file.read_bytes() for file in files}), name
        )
        try:
            with self._client.get_executor(pure=False) as executor:
                for tag, _, future in as_they_finish(
                    jobs,
                    lambda job: executor.submit(_perform_on_copies, job, name, __version__),
                    _JOBS_UNDER_WAY,
                ):
                    error = future.exception()
                    yield (
                        tag,
                        Outcome(None, f"The cluster lost it: {error!r}")
                        if error
                        else future.result(),
                    )
        finally:
            self._client.unregister_worker_plugin(name)

    def close(self) -> None:
        if self._owned:
            self._client.close()
