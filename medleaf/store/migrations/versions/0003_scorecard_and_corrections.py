"""The scorecard, and users' corrections."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "scores",
        sa.Column("night", sa.Date(), primary_key=True),
        sa.Column("model", sa.Text(), primary_key=True),
        sa.Column("counts", sa.JSON(), nullable=False),
        sa.Column("headings", sa.LargeBinary(), nullable=False),
    )
    op.create_table("scored", sa.Column("pmid", sa.Integer(), primary_key=True, autoincrement=False))
    op.create_table(
        "corrections",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("number", sa.BigInteger(), nullable=False, unique=True),
        sa.Column("created", sa.DateTime(timezone=True), nullable=False),
        sa.Column("padding", sa.LargeBinary()),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
