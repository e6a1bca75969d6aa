"""Catalogs as spreadsheets: CSV and xlsx."""
