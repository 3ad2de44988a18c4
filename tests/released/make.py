"""Make a store as this release leaves one, for every later release to open. Never remake or edit an earlier one.

PYTHONPATH=tests python tests/released/make.py tests/released/NAME.zip
"""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from fakesift.learning.labels import training_files
from fakesift.learning.train import train_bundle
from fakesift.models.bundle import save_bundle
from fakesift_services.client import Client
from fakesift_services.schemas import AuditQuery
from pictures import blobs, encoded, stripes, write_classes
from servers import Up, eventually


def account_of(client, ids=None):
    """All that the API tells of what is stored, as plain data."""

    def plain(rows):
        return [row.model_dump(mode="json") for row in rows]

    items = {
        one: plain([client.item(one)])[0]
        | {
            "labels": plain(client.labels(one)),
            "media": hashlib.sha256(client.media(one)).hexdigest(),
            "evidence": sorted(client.evidence(one)),
            "audit": plain(one for one in client.audit(AuditQuery(subject=one)).items if "view" not in one.action),
        }
        for one in ids or [item.id for item in client.items().items]
    }
    lists = {
        "keys": client.keys(),
        "models": client.models(),
        "webhooks": client.webhooks(),
        "policy": [client.policy()],
    }
    lists |= {"appeals": client.appeals().items, "rounds": client.rounds().items}
    return {"items": items} | {name: plain(rows) for name, rows in lists.items()}


def fill(client):
    client.set_policy(schedule=None, labels_to_retrain=None, audit_share=0, daily_capacity=7)
    client.revoke_key(client.create_key("gone", "reviewer", 60).id)
    details = {"filename": "é 1.jpg", "uploader_id": "u1", "metadata": {"board": ["a", 1]}}
    real, fake, copy, erased = (
        client.scan(encoded(picture, "JPEG"), **details).id
        for picture in (stripes(90), blobs(90), blobs(90), blobs(91))
    )
    client.label(real, "real", "A note")
    client.label(erased, "ai_generated")
    client.erase(erased)
    client.hold(fake)
    client.decide_appeal(client.appeal(fake, "It is mine").id, False, "It is not")
    client.appeal(copy, "Still open")
    client.decide(client.claim().task.id, "ai_generated")
    started = client.set_budget(0.02, 0.1)
    eventually(lambda: client.round(started.id).promoted)
    eventually(lambda: {item.report.model for item in client.items().items} == {client.round(started.id).candidate})
    client.add_webhook("http://127.0.0.1:9/hook")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        folder, kept = Path(scratch), Path(scratch, "kept")
        write_classes(folder / "toy", {"real": stripes, "ai_generated": blobs}, range(12))
        kept.mkdir()
        save_bundle(train_bundle(training_files(folder / "toy")).bundle, kept / "model.fakesift")
        with Up(folder, "--no-console", "--model", kept / "model.fakesift") as up:
            up.start()
            fill(client := Client(up.url, key := re.search(r"fs_\w+", up.out.read_text())[0]))
            (kept / "known.json").write_text(json.dumps({"key": key, "account": account_of(client)}))
            up.stop()
        for name in ("store", "media"):
            shutil.copytree(up.home / name, kept / "home" / name)
        shutil.make_archive(sys.argv[1].removesuffix(".zip"), "zip", kept)
