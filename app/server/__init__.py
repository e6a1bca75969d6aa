"""Runs the API under gunicorn."""
