"""API keys. They are long and random, so a fast hash is enough to keep a stolen database from giving them away."""

import hashlib
import secrets

from sqlalchemy import select
from sqlalchemy.orm import Session

from fakesift.domain.errors import ConflictError, FakesiftError, NotFoundError
from fakesift.domain.service import Role
from fakesift.store.audit import record
from fakesift.store.schema import Key, now

_LONGEST_NAME = 100
_IN_USE = select(Key).where(Key.revoked_at.is_(None))


def create_key(
    session: Session, by: Key | None, name: str, role: Role, requests_a_minute: int | None = None
) -> tuple[Key, str]:
    """With the secret, which is kept nowhere."""
    name = name.strip()
    if not name or len(name) > _LONGEST_NAME or not name.isprintable():
        raise FakesiftError(f"A key's name needs 1 to {_LONGEST_NAME} printable characters.")
    if session.scalar(_IN_USE.where(Key.name == name)):
        raise ConflictError(f"A key named {name!r} is in use. Revoke it, or choose another name.")
    secret = f"fs_{secrets.token_hex(24)}"
    session.add(key := Key(name=name, role=role, digest=_digest(secret), requests_a_minute=requests_a_minute))
    session.flush()
    record(session, by, "key.created", key.id, role=role, requests_a_minute=requests_a_minute)
    return key, secret


def create_first_admin(session: Session) -> str | None:
    """Only if there has never been one."""
    if session.scalar(select(Key).where(Key.role == Role.ADMIN).limit(1)):
        return None
    return create_key(session, None, "first-admin", Role.ADMIN)[1]


def key_with_secret(session: Session, secret: str) -> Key | None:
    return session.scalar(_IN_USE.where(Key.digest == _digest(secret)))


def key_named(session: Session, name: str) -> Key:
    if not name.isprintable() or not (key := session.scalar(_IN_USE.where(Key.name == name.strip()))):
        raise NotFoundError(f"No key in use is named {name!r}.")
    return key


def key_numbered(session: Session, number: int) -> Key:
    if not (key := session.scalar(_IN_USE.where(Key.id == number))):
        raise NotFoundError(f"No key in use has the id {number}.")
    return key


def all_keys(session: Session) -> list[Key]:
    return list(session.scalars(select(Key).order_by(Key.id)))


def revoke_key(session: Session, by: Key | None, key: Key) -> None:
    key.revoked_at = now()
    record(session, by, "key.revoked", key.id)


def limit_key(session: Session, by: Key, key: Key, requests_a_minute: int | None) -> None:
    key.requests_a_minute = requests_a_minute
    record(session, by, "key.limited", key.id, requests_a_minute=requests_a_minute)


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
