"""Recorded quotes, usage, statements and the admission webhook."""
