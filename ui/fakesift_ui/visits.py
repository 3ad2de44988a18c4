"""Who is signed in. Keys stay in this process's memory, and a browser holds only a random token."""

import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from fakesift_services.client import Client

_IDLE_S = 12 * 3600
_PATIENCE_S = 120


@dataclass(frozen=True)
class Upload:
    """It has an item's `id`, or else was refused for a `cause`."""

    filename: str
    id: str | None = None
    cause: str | None = None


@dataclass
class Visit:
    """All that outlasts a reload."""

    key: str = field(repr=False)
    client: Client
    seen_at: float = field(default_factory=time.monotonic)
    uploads: dict[str, Upload] = field(default_factory=dict)


@dataclass
class Site:
    api_url: str
    max_upload_mb: int
    demo: bool
    # Browsers share cookies between the ports of a host, and two consoles may run on one.
    cookie: str = field(default_factory=lambda: f"fakesift-{secrets.token_hex(4)}")
    _visits: dict[str, Visit] = field(default_factory=dict)

    def sign_in(self, key: str) -> str:
        """The token for a cookie. Raises ApiError."""
        (client := Client(self.api_url, key, _PATIENCE_S, use_proxy=False)).me()
        self._visits = {token: one for token, one in self._visits.items() if time.monotonic() - one.seen_at < _IDLE_S}
        self._visits[token := secrets.token_urlsafe(32)] = Visit(key.strip(), client)
        return token

    def sign_out(self, cookies: Mapping[str, str]) -> None:
        if visit := self._visits.pop(cookies.get(self.cookie, ""), None):
            visit.client.forget_key()  # Another tab may still have buttons that hold it.

    def visit(self, cookies: Mapping[str, str]) -> Visit | None:
        visit = self._visits.get(cookies.get(self.cookie, ""))
        if not visit or time.monotonic() - visit.seen_at > _IDLE_S:
            return None
        visit.seen_at = time.monotonic()
        return visit
