"""Eviction planning. Plain Python: no Flask, no SQLAlchemy, no clock."""
