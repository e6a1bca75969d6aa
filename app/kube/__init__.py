"""Kubernetes as data: quantities, durations, selectors, taints and pod resources."""
