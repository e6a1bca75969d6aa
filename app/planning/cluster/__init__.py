"""The simulated cluster: its nodes, and where each pod is."""

from app import moved

__getattr__ = moved.forward(__name__)
