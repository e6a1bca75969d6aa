"""A plan as its reader gets it."""
