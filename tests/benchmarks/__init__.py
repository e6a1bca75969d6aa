"""Benchmarks. `make bench` runs them all, and `make bench ARGS="plans quotes"` some of them."""
