"""Quotes recorded under an idempotency key."""
