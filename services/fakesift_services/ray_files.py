"""Getting the caller's files to actors on other nodes, with no shared disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import TemporaryFile
from typing import Any

from fakesift.domain.errors import MediaError
from fakesift.media.sources import Source, opened

_CHUNK_BYTES = 8 * 1024**2
_READERS = 8


class FilesOfThisNode:
    """Made by the caller, and sent to the actors. Without `lend`, they must all be on its node."""

    def __init__(self, *, lend: bool) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        self._node = ray.get_runtime_context().get_node_id()
        here = NodeAffinitySchedulingStrategy(self._node, soft=False)
        reader: Any = ray.remote(_Reader).options(num_cpus=0, max_concurrency=_READERS, scheduling_strategy=here)
        self._reader = reader.remote() if lend else None

    @contextmanager
    def fetched(self, source: Source) -> Iterator[Source]:
        """Another node's file of the same name is never trusted to be the same. Raises MediaError."""
        import ray

        if isinstance(source, bytes) or not self._reader or ray.get_runtime_context().get_node_id() == self._node:
            yield source
            return
        with TemporaryFile() as copy:  # It has no name, so not even a crash leaves it behind.
            while True:
                if isinstance(chunk := ray.get(self._reader.read.remote(source, copy.tell())), MediaError):
                    raise chunk
                if copy.write(chunk) < _CHUNK_BYTES:
                    break
            copy.flush()
            yield f"/dev/fd/{copy.fileno()}"


class _Reader:
    def read(self, path: str, start: int) -> bytes | MediaError:
        try:
            with opened(path) as file:
                file.seek(start)
                return file.read(_CHUNK_BYTES)
        except MediaError as error:
            return error
