"""Publishing catalog versions, and reading them from the database."""
