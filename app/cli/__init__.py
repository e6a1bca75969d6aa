"""The `podplan` command."""
