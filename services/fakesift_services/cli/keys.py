"""`fakesift keys`."""

from typing import Annotated

import typer

from fakesift.domain.service import MOST_REQUESTS_A_MINUTE, Role
from fakesift_services.cli.terminal import note

keys = typer.Typer(no_args_is_help=True, help="Manage the API's keys, whether or not it is up.", rich_markup_mode=None)
Name = Annotated[str, typer.Argument(help="Whose key it is, as the audit log will show.")]


@keys.command()
def create(
    name: Name,
    role: Annotated[Role, typer.Option(help="Each role may do what those before it may.")],
    rate_limit: Annotated[
        int | None, typer.Option(min=1, max=MOST_REQUESTS_A_MINUTE, metavar="N", help="At most N requests a minute.")
    ] = None,
) -> None:
    """Print a new key. It is stored hashed, and cannot be shown again."""
    from fakesift.store.database import Database
    from fakesift.store.keys import create_key

    with Database().writing() as session:
        _, secret = create_key(session, None, name, role, rate_limit)
    print(secret)


@keys.command("list")
def list_keys() -> None:
    """List all keys, without their secrets."""
    from fakesift.store.database import Database
    from fakesift.store.keys import all_keys

    with Database().reading() as session:
        listed = all_keys(session)
    print(f"{'ID':>4}  {'ROLE':9}  {'A MINUTE':>8}  {'CREATED':10}  {'REVOKED':10}  NAME")
    for key in listed:
        limit, revoked = key.requests_a_minute or "-", key.revoked_at.date() if key.revoked_at else "-"
        print(f"{key.id:4}  {key.role:9}  {limit:>8}  {key.created_at.date()}  {revoked!s:10}  {key.name}")


@keys.command()
def revoke(name: Name) -> None:
    """Stop a key from working, at once. Its items stay."""
    from fakesift.store.database import Database
    from fakesift.store.keys import key_named, revoke_key

    with Database().writing() as session:
        revoke_key(session, None, key_named(session, name))
    note(f"Revoked {name}.")
