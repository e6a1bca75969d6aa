"""Specs, prices and money, as files and as published versions."""
