"""podplan: prices Kubernetes workloads and plans evictions."""

from app import moved

moved.install()
