"""The strategies that even pods out over nodes, which a policy enables under `balance`."""
