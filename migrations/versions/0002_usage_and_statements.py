"""Create accounts, pods, sightings and closed statements, and give catalogs selectors."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.types import TypeEngine

revision = "0002"
down_revision = "0001"

TEXT, NUMBER, SECONDS, FLAG = sa.Text(), sa.Integer(), sa.BigInteger(), sa.Boolean()
TIME = sa.DateTime(timezone=True)


def _required(**types: TypeEngine[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def _optional(**types: TypeEngine[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind) for name, kind in types.items()]


def upgrade() -> None:
    op.add_column("catalog_versions", sa.Column("selectors", sa.JSON()))
    _create_usage()
    _create_statements()


def _create_usage() -> None:
    op.create_table(
        "accounts",
        *_required(name=TEXT, currency=TEXT, time_zone=TEXT),
        *_optional(closed_through=TEXT),
        sa.PrimaryKeyConstraint("name", name="pk_accounts"),
    )
    op.create_table(
        "pods",
        *_required(uid=TEXT, account=TEXT, catalog=TEXT, namespace=TEXT, name=TEXT, labels=TEXT),
        *_required(last_seen_at=SECONDS, measurements=TEXT, sizes=TEXT),
        *_required(billed=FLAG, settled=FLAG, running=FLAG),
        *_optional(plan=TEXT, started_at=SECONDS, finished_at=SECONDS, seen_gone_at=SECONDS),
        *_optional(void_reason=TEXT, voided_at=TIME, voided_by=TEXT),
        sa.PrimaryKeyConstraint("uid", name="pk_pods"),
        sa.ForeignKeyConstraint(["account"], ["accounts.name"], name="fk_pods_accounts"),
    )
    op.create_index("ix_pods_to_bill", "pods", ["account", "settled", "uid"])
    op.create_index("ix_pods_running", "pods", ["catalog", "running"])
    op.create_table(
        "sightings",
        *_required(uid=TEXT, seen_at=SECONDS, measurement=NUMBER),
        sa.PrimaryKeyConstraint("uid", "seen_at", "measurement", name="pk_sightings"),
        sa.ForeignKeyConstraint(["uid"], ["pods.uid"], name="fk_sightings_pods"),
        sqlite_with_rowid=False,
    )


def _create_statements() -> None:
    op.create_table(
        "statements",
        *_required(account=TEXT, month=TEXT, ends_at=TIME, body=sa.LargeBinary()),
        sa.PrimaryKeyConstraint("account", "month", name="pk_statements"),
        sa.ForeignKeyConstraint(["account"], ["accounts.name"], name="fk_statements_accounts"),
    )
    op.create_table(
        "billed_prices",
        *_required(account=TEXT, number=NUMBER, price=TEXT),
        sa.PrimaryKeyConstraint("account", "number", name="pk_billed_prices"),
        sa.ForeignKeyConstraint(["account"], ["accounts.name"], name="fk_billed_prices_accounts"),
    )
    op.create_table(
        "billed_charges",
        *_required(uid=TEXT, month=TEXT, position=NUMBER, account=TEXT, price=NUMBER),
        *_required(starts_at=SECONDS, ends_at=SECONDS, seconds=SECONDS),
        *_optional(corrects=TEXT),
        sa.PrimaryKeyConstraint("uid", "month", "position", name="pk_billed_charges"),
        sa.ForeignKeyConstraint(["uid"], ["pods.uid"], name="fk_billed_charges_pods"),
    )
    op.create_index("ix_billed_charges_by_month", "billed_charges", ["account", "month", "uid", "position"])
