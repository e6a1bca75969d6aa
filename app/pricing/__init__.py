"""Sizing rules, catalogs and money. Plain Python: no Flask, no SQLAlchemy, no clock."""
