"""Find the standard spec that a pod gets, and explain it."""

from app.moved import forward

__getattr__ = forward(__name__)
