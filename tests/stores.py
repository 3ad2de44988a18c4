"""A store with no service round it."""

import hashlib
import io
from datetime import timedelta

from sqlalchemy import update

from fakesift import Modality, Report
from fakesift.domain.service import Role
from fakesift.store import erasure, keys, queue, registry
from fakesift.store.database import Database
from fakesift.store.files import FileStore
from fakesift.store.intake import Intake, Upload
from fakesift.store.schema import Item, Scan, now

TERMS = queue.Terms("first", "first", "nobody")
CLEAR = Report(path=None, decision="clear", score=0.1, model="first").to_dict()


class Store:
    def __init__(self, url, folder):
        self.url, self.folder, self.database, self.files = url, folder, Database(url), FileStore(str(folder))
        self.key = self.do(keys.create_key, None, "ops", Role.ADMIN)[0]
        self.do(registry.install, TERMS.root, {}, TERMS.trust)

    def do(self, step, *arguments):
        with self.database.writing() as session:
            return step(session, *arguments)

    def to_item(self, step, item, *arguments):
        return self.do(lambda session: step(session, self.key, session.get(Item, item.number), *arguments))

    def all(self, query):
        with self.database.reading() as session:
            return session.scalars(query).all()

    def execute(self, statement):
        self.do(lambda session: session.execute(statement))

    def accept(self, content, most_waiting=100, **more):
        facts = {"sha256": hashlib.sha256(content).hexdigest(), "size_bytes": len(content), "mime_type": None}
        upload = Upload(file=io.BytesIO(content), modality=Modality.IMAGE, **facts, **more)
        return Intake(self.database, self.files, most_waiting).accept(upload, self.key)

    def claim(self):
        return self.do(queue.claim, Modality.IMAGE)

    def lose_leases(self):
        self.execute(update(Scan).values(lease_ends_at=now() - timedelta(1)))
        self.do(queue.renew, [])

    def kept(self):
        erasure.run_purges(self.database, self.files, lambda _: None)
        return sorted(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())
