"""Benchmarks of a tuned model and its confidence model. docs/records/results.md has the method."""
