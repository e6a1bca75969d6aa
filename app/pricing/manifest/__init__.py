"""Read a manifest into the sets of pods that it runs."""

from app.moved import forward

__getattr__ = forward(__name__)
