"""The descheduler's configuration: OpenShift's profiles or a DeschedulerPolicy."""
