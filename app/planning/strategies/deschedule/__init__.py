"""The strategies that judge one pod at a time, which a policy enables under `deschedule`."""
