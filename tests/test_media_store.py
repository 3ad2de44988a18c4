"""Where s3fs does not behave as a file system would."""

import io

import pytest

from fakesift.domain.errors import NotFoundError, StoreError
from fakesift.store.files import FileStore
from servers import Seaweed


@pytest.fixture(scope="module")
def s3(no_route_out, tmp_path_factory):
    with Seaweed(tmp_path_factory.mktemp("s3")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


class Breaking(io.BytesIO):
    def read(self, size=-1):
        if self.tell() > len(self.getbuffer()) // 2:
            raise OSError("the disk went away")
        return super().read(size)


@pytest.mark.parametrize("megabytes", [3, 24])
def test_write_that_breaks_off_stores_nothing(s3, megabytes):
    with pytest.raises(StoreError):
        FileStore().write("half", Breaking(bytes(megabytes * 1024**2)))

    assert not FileStore().has("half")


def test_missing_file_is_told_from_a_missing_bucket(s3):
    with pytest.raises(NotFoundError):
        FileStore().read("nothing")
    with pytest.raises(StoreError):
        FileStore("s3://no-such-bucket/team").read("nothing")


def test_erasure_that_the_server_refuses_is_not_taken_for_done(s3, monkeypatch):
    (files := FileStore()).write("contents/one/original", b"x")

    async def refuse(*_, **__):
        return []  # As s3fs reports an answer of AccessDenied for each key

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="did not delete"):  # noqa: PT012
        patch.setattr(files._system, "_bulk_delete", refuse)
        files.remove("contents/one")
    files.remove("contents/one")
    assert files.names_in("contents") == []
