"""Files, folders, archives and kubectl, as a command's input."""

from app import moved

__getattr__ = moved.forward(__name__)
