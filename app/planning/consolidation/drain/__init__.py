"""Draining a chosen set of nodes in the shared simulation, and what can be proved about it."""
