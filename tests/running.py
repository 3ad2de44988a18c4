"""A running service with a client for each role."""

import json
import re

import fsspec
import httpx2
import pytest

from fakesift_services.client import ApiError, Client
from fakesift_services.schemas import AuditQuery
from servers import TLS, Up

ROLES = ("submitter", "reviewer", "admin")


def refusal(call, *arguments, **named):
    with pytest.raises(ApiError) as raised:
        call(*arguments, **named)
    return raised.value


class Running(Up):
    def connect(self):
        self.keys = {role: self.run("keys", "create", role, "--role", role).strip() for role in ROLES[:2]}
        self.start()
        (self.keys["admin"],) = re.findall(r"fs_\w+", self.out.read_text())
        self.submitter, self.reviewer, self.admin = (Client(self.url, self.keys[role]) for role in ROLES)

    def ask(self, role, method, path, headers=(), **options):
        headers = {"Authorization": f"Bearer {self.keys[role]}", **dict(headers)}
        return httpx2.request(method, self.url + path, headers=headers, timeout=120, verify=TLS, **options)

    def stored_files(self):
        if not (url := self.environment.get("FAKESIFT_MEDIA_URL")):
            return {str(path) for path in (self.home / "media").rglob("*") if path.is_file()}
        key, secret, endpoint = (
            self.environment[f"AWS_{name}"] for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ENDPOINT_URL")
        )
        return set(
            fsspec.filesystem("s3", key=key, secret=secret, endpoint_url=endpoint, use_listings_cache=False).find(url)
        )

    def events(self, name):
        return [line for line in map(json.loads, self.log.read_text().splitlines()) if line["event"] == name]

    def assert_finish_once(self, jobs):
        assert [self.submitter.wait(job.id).status for job in jobs] == ["done"] * len(jobs)
        for job in jobs:
            assert [one.action for one in self.admin.audit(AuditQuery(subject=job.id)).items] == [
                "scan.done",
                "item.submitted",
            ]
