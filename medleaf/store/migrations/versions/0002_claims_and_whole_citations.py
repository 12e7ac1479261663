"""Claims in a table, and counts kept with each file."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "claims",
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("number", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("holder", sa.BigInteger(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("renewed", sa.DateTime(timezone=True), nullable=False),
    )
    with op.batch_alter_table("job_chunks") as job_chunks:
        job_chunks.drop_column("attempts")
    # A file that was begun is read again from its start, so that the next run's counts add up to its records.
    with op.batch_alter_table("files") as files:
        files.drop_column("records_done")
        files.add_column(sa.Column("run_id", sa.BigInteger()))
        files.add_column(sa.Column("counts", sa.JSON()))
    op.add_column("backlog", sa.Column("file_number", sa.Integer()))
    op.add_column("backlog", sa.Column("counted_as", sa.Text()))
    op.add_column("jobs", sa.Column("summary", sa.JSON()))
    op.create_table(
        "job_workbooks",
        sa.Column("job_id", sa.Text(), sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("content", sa.LargeBinary(), nullable=False),
    )
