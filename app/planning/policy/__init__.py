"""The descheduler's configuration: OpenShift's profiles or a DeschedulerPolicy."""

from app import moved

__getattr__ = moved.forward(__name__)
