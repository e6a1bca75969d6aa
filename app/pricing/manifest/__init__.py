"""Read a manifest into the sets of pods that it runs."""
