"""Replies as tables, files and scripts."""
