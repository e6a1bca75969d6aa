"""Create catalogs, recorded quotes and tokens."""

from typing import Any

import sqlalchemy as sa
from alembic import op
from sqlalchemy.types import TypeEngine

revision = "0001"
down_revision = None

DECIMAL: TypeEngine[Any] = sa.Numeric().with_variant(sa.Text(), "sqlite")
TIME = sa.DateTime(timezone=True)


def _required(**types: TypeEngine[Any]) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in types.items()]


def upgrade() -> None:
    _create_versions()
    _create_prices()
    _create_quotes()
    op.create_table(
        "tokens",
        *_required(id=sa.Integer(), digest=sa.Text(), caller=sa.Text(), scopes=sa.Text(), created_at=TIME),
        sa.Column("revoked_at", TIME),
        sa.PrimaryKeyConstraint("id", name="pk_tokens"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
    )


def _create_versions() -> None:
    op.create_table(
        "catalog_versions",
        *_required(
            id=sa.Integer(),
            catalog=sa.Text(),
            number=sa.Integer(),
            effective_at=TIME,
            published_at=TIME,
            published_by=sa.Text(),
            description=sa.Text(),
            currency=sa.Text(),
            rate_unit=sa.Text(),
            default_millicores=sa.BigInteger(),
            default_memory_bytes=sa.BigInteger(),
            annotation_prefix=sa.Text(),
            increment_seconds=sa.Integer(),
            minimum_seconds=sa.Integer(),
            use_limits=sa.Boolean(),
            missing_request=sa.Text(),
            extra_memory_bytes=sa.BigInteger(),
            gpu_fit=sa.Text(),
        ),
        sa.Column("tax_rate", DECIMAL),
        sa.PrimaryKeyConstraint("id", name="pk_catalog_versions"),
        sa.UniqueConstraint("catalog", "number", name="uq_catalog_versions_catalog_number"),
    )


def _create_prices() -> None:
    op.create_table(
        "catalog_families",
        *_required(
            id=sa.Integer(), version_id=sa.Integer(), position=sa.Integer(), name=sa.Text(), kind=sa.Text()
        ),
        sa.Column("core_rate", DECIMAL),
        sa.Column("gib_rate", DECIMAL),
        sa.Column("card_rate", DECIMAL),
        sa.PrimaryKeyConstraint("id", name="pk_catalog_families"),
        sa.UniqueConstraint("version_id", "name", name="uq_catalog_families_version_id_name"),
        sa.ForeignKeyConstraint(
            ["version_id"], ["catalog_versions.id"], name="fk_catalog_families_catalog_versions"
        ),
    )
    op.create_table(
        "catalog_specs",
        *_required(
            family_id=sa.Integer(),
            cards=sa.Integer(),
            millicores=sa.BigInteger(),
            memory_bytes=sa.BigInteger(),
        ),
        sa.Column("fixed_price", DECIMAL),
        sa.PrimaryKeyConstraint("family_id", "cards", "millicores", "memory_bytes", name="pk_catalog_specs"),
        sa.ForeignKeyConstraint(
            ["family_id"], ["catalog_families.id"], name="fk_catalog_specs_catalog_families"
        ),
    )
    op.create_table(
        "catalog_rate_plans",
        *_required(version_id=sa.Integer(), name=sa.Text(), position=sa.Integer(), multiplier=DECIMAL),
        sa.PrimaryKeyConstraint("version_id", "name", name="pk_catalog_rate_plans"),
        sa.ForeignKeyConstraint(
            ["version_id"], ["catalog_versions.id"], name="fk_catalog_rate_plans_catalog_versions"
        ),
    )


def _create_quotes() -> None:
    op.create_table(
        "quotes",
        *_required(id=sa.Text(), caller=sa.Text(), idempotency_key=sa.Text()),
        sa.Column("reference", sa.Text()),
        *_required(
            recorded_at=TIME,
            catalog=sa.Text(),
            catalog_version=sa.Integer(),
            priced_from=TIME,
            priced_until=TIME,
            currency=sa.Text(),
            total=DECIMAL,
            request_digest=sa.Text(),
            request=sa.Text(),
            body=sa.LargeBinary(),
        ),
        sa.PrimaryKeyConstraint("id", name="pk_quotes"),
        sa.UniqueConstraint("caller", "idempotency_key", name="uq_quotes_caller_idempotency_key"),
        sa.ForeignKeyConstraint(
            ["catalog", "catalog_version"],
            ["catalog_versions.catalog", "catalog_versions.number"],
            name="fk_quotes_catalog_versions",
        ),
    )
    op.create_index("ix_quotes_by_time", "quotes", ["caller", "recorded_at", "id"])
    op.create_index("ix_quotes_by_reference", "quotes", ["caller", "reference", "recorded_at", "id"])
    op.create_index("ix_quotes_by_priced_time", "quotes", ["catalog", "priced_until"])
