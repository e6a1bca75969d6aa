"""A plan as its reader gets it."""

from app import moved

__getattr__ = moved.forward(__name__)
