"""The review queue, drift and retraining."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "drift_checks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("modality", sa.String(), nullable=False),
        sa.Column("through", sa.Integer(), nullable=False),
        sa.Column("findings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("sent", sa.Integer(), nullable=False),
        sa.Column("armed", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_drift_checks")),
    )
    op.create_index(op.f("ix_drift_checks_armed"), "drift_checks", ["armed"], unique=False)
    op.create_index(op.f("ix_drift_checks_modality_id"), "drift_checks", ["modality", "id"], unique=False)
    op.create_table(
        "tallies",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("modality", sa.String(), nullable=False),
        sa.Column("decision", sa.String(), nullable=False),
        sa.Column("uploads", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("day", "modality", "decision", name=op.f("pk_tallies")),
    )
    op.create_table(
        "rounds",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("trigger", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("budget", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("lease_ends_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_label", sa.Integer(), nullable=True),
        sa.Column("parent", sa.String(), nullable=True),
        sa.Column("candidate", sa.String(), nullable=True),
        sa.Column("outcome", sa.String(), nullable=True),
        sa.Column("promoted", sa.Boolean(), nullable=False),
        sa.Column("findings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["candidate"], ["models.version"], name=op.f("fk_rounds_candidate")),
        sa.ForeignKeyConstraint(["parent"], ["models.version"], name=op.f("fk_rounds_parent")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rounds")),
    )
    op.create_index(op.f("ix_rounds_status"), "rounds", ["status"], unique=False)
    op.create_table(
        "samples",
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("content_id", sa.String(), nullable=False),
        sa.Column("root", sa.String(), nullable=False),
        sa.Column("modality", sa.String(), nullable=False),
        sa.Column("stage", sa.String(), nullable=False),
        sa.Column("decision", sa.String(), nullable=False),
        sa.Column("score", sa.Double(), nullable=False),
        sa.Column("risk", sa.Double(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sketch", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["content_id"], ["contents.id"], name=op.f("fk_samples_content_id")),
        sa.PrimaryKeyConstraint("number", name=op.f("pk_samples")),
        sa.UniqueConstraint("content_id", name=op.f("uq_samples_content_id")),
    )
    op.create_index(op.f("ix_samples_created_at"), "samples", ["created_at"], unique=False)
    op.create_index(op.f("ix_samples_modality_number"), "samples", ["modality", "number"], unique=False)
    op.create_index(op.f("ix_samples_stage_number"), "samples", ["stage", "number"], unique=False)
    op.create_index(op.f("ix_samples_stage_risk"), "samples", ["stage", "risk"], unique=False)
    op.create_table(
        "passes",
        sa.Column("selection_id", sa.Integer(), nullable=False),
        sa.Column("key_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["key_id"], ["keys.id"], name=op.f("fk_passes_key_id")),
        sa.ForeignKeyConstraint(["selection_id"], ["selections.id"], name=op.f("fk_passes_selection_id")),
        sa.PrimaryKeyConstraint("selection_id", "key_id", name=op.f("pk_passes")),
    )
    op.create_index(op.f("ix_labels_selection_id"), "labels", ["selection_id"], unique=False)
    op.add_column("models", sa.Column("root", sa.String(), server_default="", nullable=False))
    op.add_column("models", sa.Column("replaced", sa.String(), nullable=True))
    op.add_column("models", sa.Column("promoted_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("models", sa.Column("kept", sa.Boolean(), server_default=sa.true(), nullable=False))
    op.add_column("scans", sa.Column("root", sa.String(), server_default="", nullable=False))
    op.add_column("scans", sa.Column("background", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.drop_index(op.f("ix_scans_status_modality_patient_number"), table_name="scans")
    op.create_index(
        op.f("ix_scans_status_modality_background_patient_number"),
        "scans",
        ["status", "modality", "background", "patient", "number"],
        unique=False,
    )
    op.add_column("selections", sa.Column("decision", sa.String(), nullable=True))
    op.add_column("selections", sa.Column("claimed_by", sa.Integer(), nullable=True))
    op.add_column("selections", sa.Column("claim_ends_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("selections", sa.Column("closed_at", sa.DateTime(timezone=True), nullable=True))
    op.add_column("selections", sa.Column("answered", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.create_index(op.f("ix_selections_closed_at_reason"), "selections", ["closed_at", "reason"], unique=False)
    op.create_index(op.f("ix_selections_reason_created_at"), "selections", ["reason", "created_at"], unique=False)
    op.drop_index(op.f("ix_scans_decision"), table_name="scans")
    op.create_index(
        "ix_contents_quarantined",
        "contents",
        ["id"],
        sqlite_where=sa.text("quarantined = 1"),
        postgresql_where=sa.text("quarantined"),
    )
    op.execute("UPDATE models SET root = version, promoted_at = created_at")
    op.execute("UPDATE scans SET root = model")
