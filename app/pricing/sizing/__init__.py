"""Find the standard spec that a pod gets, and explain it."""
