"""The scorecard, and users' corrections."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    parts = "descriptors", "major", "qualifier_pairs", "publication_types", "supplementary"
    counts = [f"{part}_{name}" for part in parts for name in ("articles", "true", "given", "right")]
    op.create_table(
        "scores",
        sa.Column("night", sa.Date(), primary_key=True),
        sa.Column("model", sa.Text(), primary_key=True),
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("scored", "learned", "unverified", *counts)),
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
