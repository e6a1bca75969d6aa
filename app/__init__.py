"""podplan: prices Kubernetes workloads and plans evictions."""

from app import moved as moved  # importing it makes the old module names work
