"""Safe plans carried out on a lived-in cluster, under the real controllers."""
