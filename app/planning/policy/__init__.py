"""What to plan by: OpenShift's profiles or a native descheduler policy."""

from app import moved

__getattr__ = moved.forward(__name__)
