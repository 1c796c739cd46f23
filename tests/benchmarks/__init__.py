"""Benchmarks. `python -m tests.benchmarks --help` says how to run them."""
