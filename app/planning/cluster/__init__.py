"""The simulated cluster: its nodes, and where each pod is."""
