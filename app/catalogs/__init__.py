"""Catalogs as files: YAML, JSON, CSV and xlsx, and the differences between two of them."""
