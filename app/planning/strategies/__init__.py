"""The descheduler's strategies: one module each, named in `registry`."""
