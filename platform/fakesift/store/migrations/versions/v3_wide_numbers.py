"""A million uploads a day would use up PostgreSQL's 32-bit numbers in a few years."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"
_NUMBERED = {"scans": "number", "items": "number", "samples": "number", "audit": "id"}


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        return
    for table, column in (*_NUMBERED.items(), ("items", "scan_number"), ("drift_checks", "through")):
        op.alter_column(table, column, type_=sa.BigInteger())
    for table, column in _NUMBERED.items():
        op.execute(f"ALTER SEQUENCE {table}_{column}_seq AS bigint")
