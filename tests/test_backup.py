"""What a released fakesift stored still opens, is backed up while in use, and is restored to other servers."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from zipfile import ZipFile

import pytest
from sqlalchemy import select

from fakesift.domain.errors import FakesiftError
from fakesift.store import erasure
from fakesift.store.backup import back_up, restore
from fakesift.store.database import Database
from fakesift.store.files import FileStore, bundle_of, folder_of, original_of
from fakesift.store.schema import Item, Row
from fakesift_services.client import Client
from pictures import blobs, encoded
from released.make import account_of
from servers import Seaweed, Up

RELEASED = sorted(Path(__file__).with_name("released").glob("*.zip"))


def lost(found, expected):
    """Later releases may add fields, and entries to a list. A webhook's backlog changes with new uploads."""
    if isinstance(expected, dict):
        changing = ("waiting", "last_error")
        return {name: gone for name in expected.keys() - changing if (gone := lost(found.get(name), expected[name]))}
    if isinstance(expected, list):
        return [value for value in expected if all(lost(one, value) for one in found)]
    return found != expected


@pytest.mark.parametrize("archive", RELEASED, ids=[path.stem for path in RELEASED])
def test_released_store_opens_whole_and_moves_to_postgresql_and_s3(archive, postgres, tmp_path_factory, request):
    old, new, s3 = (tmp_path_factory.mktemp(name) for name in ("old", "new", "s3"))
    ZipFile(archive).extractall(old)
    known, options = json.loads((old / "known.json").read_text()), ("--no-console", "--model", old / "model.fakesift")
    bucket = Seaweed(s3).__enter__()  # Now, since it is slow to take writes
    request.addfinalizer(bucket.stop)
    with Up(old, *options) as up, ThreadPoolExecutor() as pool:
        up.start()
        client, accepted = Client(up.url, known["key"]), []
        assert lost(account_of(client), known["account"]) == {}

        backing_up = pool.submit(up.run, "backup", old / "backup")
        for serial in count():
            accepted.append(client.submit(encoded(blobs(serial + 500).resize((96, 80)))).id)
            if client.wait(accepted[-1]) and backing_up.done():
                break
        assert (backing_up.result(), up.stop()) == ("", 0)

    with Up(new, *options, FAKESIFT_DATABASE_URL=postgres.new_database(), **bucket.environment) as up:
        up.run("restore", old / "backup")
        up.start()
        client = Client(up.url, known["key"])

        assert lost(account_of(client, known["account"]["items"]), known["account"]) == {}
        kept = [item.id for item in client.items().items if item.id in accepted]
        assert sorted(kept) == sorted(accepted[: len(kept)])
        assert all(client.wait(one).status == "done" and client.media(one) for one in kept)
        assert client.label(client.scan(encoded(blobs(499))).id, "ai_generated").label == "ai_generated"


@pytest.fixture
def filled(store):
    store.files.write(bundle_of("first"), b"model")
    return store, [store.accept(b"file %d" % number) for number in range(3)]


def restored(folder, place):
    database, files = Database(place / "restored.sqlite"), FileStore(str(place / "restored"))
    restore(folder, database, files)
    return database, files


def rows_of(database):
    with database.reading() as session:
        return {table.name: sorted(map(repr, session.execute(select(table)))) for table in Row.metadata.sorted_tables}


def test_every_row_comes_back_and_nothing_in_use_is_overwritten(filled, tmp_path):
    store, items = filled

    summary = back_up(store.database, store.files, tmp_path / "backup")
    database, files = restored(tmp_path / "backup", tmp_path)

    assert (summary.items, summary.files, rows_of(database)) == (3, 4, rows_of(store.database))
    assert files.read(original_of(items[0].scan.content_id)) == b"file 0"
    with pytest.raises(FakesiftError, match="not an empty folder"):
        back_up(store.database, store.files, tmp_path / "backup")
    with pytest.raises(FakesiftError, match="in use"):
        restore(tmp_path / "backup", store.database, store.files)


def test_item_that_is_erased_meanwhile_is_left_out_and_a_lost_file_is_named(filled, tmp_path, monkeypatch):
    store, (erased, lost, _) = filled
    store.files.remove(folder_of(lost.scan.content_id))
    reading, once = store.files.local_path, iter([erased])

    def erasing(name):
        with suppress(StopIteration):
            store.to_item(erasure.erase, next(once))
            store.kept()
        return reading(name)

    monkeypatch.setattr(store.files, "local_path", erasing)
    summary = back_up(store.database, store.files, tmp_path / "backup")

    with restored(tmp_path / "backup", tmp_path)[0].reading() as session:
        assert session.get(Item, erased.number).erased_at
    assert (summary.missing, summary.files) == ([original_of(lost.scan.content_id)], 2)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda folder: (folder / "backup.json").unlink(), "never finished"),
        (lambda folder: (folder / "backup.json").write_text('{"format": 2, "missing": []}'), "newer fakesift"),
        (lambda folder: next(folder.rglob("original")).write_bytes(b"other"), "original is missing or has changed"),
        (lambda folder: shutil.rmtree(folder / "media" / "models"), "is missing or has changed"),
        (lambda folder: (folder / "SHA256SUMS").write_text(""), "cut short"),
    ],
)
def test_damaged_backup_restores_nothing(filled, tmp_path, harm, message):
    back_up(filled[0].database, filled[0].files, tmp_path / "backup")
    harm(tmp_path / "backup")

    with pytest.raises(FakesiftError, match=message):
        restored(tmp_path / "backup", tmp_path)
    assert list((tmp_path / "restored").iterdir()) == []
