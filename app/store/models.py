"""The tables. Apart from a token's `revoked_at`, rows are only ever added."""

from datetime import datetime
from decimal import Decimal

from sqlalchemy import BigInteger, ForeignKey, ForeignKeyConstraint, Index, MetaData, Text, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from app.store.columns import ExactDecimal, UtcTime


class Base(DeclarativeBase):
    # Named constraints can be altered by a later migration, on SQLite too.
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(referred_table_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map = {str: Text, Decimal: ExactDecimal, datetime: UtcTime}  # noqa: RUF012


class VersionRow(Base):
    """One published version of a catalog. A catalog is the versions that share its name."""

    __tablename__ = "catalog_versions"
    __table_args__ = (UniqueConstraint("catalog", "number"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    catalog: Mapped[str]
    number: Mapped[int]
    effective_at: Mapped[datetime]
    published_at: Mapped[datetime]
    published_by: Mapped[str]
    description: Mapped[str]
    currency: Mapped[str]
    rate_unit: Mapped[str]
    default_millicores: Mapped[int] = mapped_column(BigInteger)
    default_memory_bytes: Mapped[int] = mapped_column(BigInteger)
    annotation_prefix: Mapped[str]
    increment_seconds: Mapped[int]
    minimum_seconds: Mapped[int]
    tax_rate: Mapped[Decimal | None]
    use_limits: Mapped[bool]
    missing_request: Mapped[str]
    extra_memory_bytes: Mapped[int] = mapped_column(BigInteger)
    gpu_fit: Mapped[str]

    families: Mapped[list["FamilyRow"]] = relationship(lazy="selectin", order_by="FamilyRow.position")
    plans: Mapped[list["RatePlanRow"]] = relationship(lazy="selectin", order_by="RatePlanRow.position")


class FamilyRow(Base):
    __tablename__ = "catalog_families"
    __table_args__ = (UniqueConstraint("version_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    version_id: Mapped[int] = mapped_column(ForeignKey("catalog_versions.id"))
    position: Mapped[int]
    name: Mapped[str]
    kind: Mapped[str]
    core_rate: Mapped[Decimal | None]
    gib_rate: Mapped[Decimal | None]
    card_rate: Mapped[Decimal | None]

    specs: Mapped[list["SpecRow"]] = relationship(
        lazy="selectin", order_by="(SpecRow.cards, SpecRow.millicores, SpecRow.memory_bytes)"
    )


class SpecRow(Base):
    __tablename__ = "catalog_specs"

    family_id: Mapped[int] = mapped_column(ForeignKey("catalog_families.id"), primary_key=True)
    cards: Mapped[int] = mapped_column(primary_key=True)
    millicores: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    memory_bytes: Mapped[int] = mapped_column(BigInteger, primary_key=True)
    fixed_price: Mapped[Decimal | None]


class RatePlanRow(Base):
    __tablename__ = "catalog_rate_plans"

    version_id: Mapped[int] = mapped_column(ForeignKey("catalog_versions.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    multiplier: Mapped[Decimal]


class QuoteRow(Base):
    """A recorded quote. `body` is the reply as it was sent."""

    __tablename__ = "quotes"
    __table_args__ = (
        UniqueConstraint("caller", "idempotency_key"),
        ForeignKeyConstraint(
            ["catalog", "catalog_version"], ["catalog_versions.catalog", "catalog_versions.number"]
        ),
        Index("ix_quotes_by_time", "caller", "recorded_at", "id"),
        Index("ix_quotes_by_reference", "caller", "reference", "recorded_at", "id"),
        Index("ix_quotes_by_priced_time", "catalog", "priced_until"),
    )

    id: Mapped[str] = mapped_column(primary_key=True)
    caller: Mapped[str]
    idempotency_key: Mapped[str]
    reference: Mapped[str | None]
    recorded_at: Mapped[datetime]
    catalog: Mapped[str]
    catalog_version: Mapped[int]  # the one in force at `priced_from`
    # The time whose prices the quote used, end exclusive. No version is back-dated into it.
    priced_from: Mapped[datetime]
    priced_until: Mapped[datetime]
    currency: Mapped[str]
    total: Mapped[Decimal]
    request_digest: Mapped[str]
    request: Mapped[str] = mapped_column(deferred=True)  # JSON: only what the price depends on
    body: Mapped[bytes] = mapped_column(deferred=True)


class Token(Base):
    __tablename__ = "tokens"

    id: Mapped[int] = mapped_column(primary_key=True)
    digest: Mapped[str] = mapped_column(unique=True)  # SHA-256, in hex
    caller: Mapped[str]
    scopes: Mapped[str]  # separated by spaces
    created_at: Mapped[datetime]
    revoked_at: Mapped[datetime | None]
