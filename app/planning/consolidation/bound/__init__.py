"""The bound: a relaxed packing problem, which also proposes the sets of nodes that the search tries."""
