"""Starting the service in a home of its own, and filling it the first time."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from sqlalchemy import select

from fakesift.domain.errors import FakesiftError, NotFoundError
from fakesift.domain.files import writable_folder
from fakesift.domain.service import Role
from fakesift.store import keys
from fakesift.store.database import Database
from fakesift.store.schema import Item
from fakesift_services.service.settings import DEMO_MARK, Settings
from fakesift_services.service.up import run_service

_VISITOR = "demo visitor"


def run_demo(folder: Path, settings: Settings) -> None:
    """It never touches a real home, database or media store."""
    mark = (folder := folder.expanduser().absolute()) / DEMO_MARK
    if not mark.exists() and folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FakesiftError(f"{folder} is not empty, and holds no demonstration. Name another folder with --home.")
    writable_folder(folder)
    for name in ("FAKESIFT_DATABASE_URL", "FAKESIFT_MEDIA_URL"):
        os.environ.pop(name, None)
    os.environ["FAKESIFT_HOME"] = str(folder)
    mark.write_text("fakesift made everything in this folder for 'fakesift demo'. It is safe to delete.\n")
    with Database().writing() as session:
        with suppress(NotFoundError):
            keys.revoke_key(session, None, keys.key_named(session, _VISITOR))
        _, secret = keys.create_key(session, None, _VISITOR, Role.ADMIN)
        is_new = not session.scalar(select(Item.number).limit(1))

    def fill(api_url: str) -> None:
        from fakesift_services.demo.story import tell_story

        print(f"Sign in with this key: {secret}")
        try:
            if is_new:
                tell_story(api_url, secret, print)
        except FakesiftError as error:
            print(f"The demonstration was not finished: {error} Delete {folder} to start afresh.")
        else:
            print(f"The demonstration is ready. Ctrl-C stops it, and it keeps all its data in {folder}.")

    run_service(settings, lambda api_url: threading.Thread(target=fill, args=[api_url], daemon=True).start())
