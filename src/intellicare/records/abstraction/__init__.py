"""Abstraction of a patient's history across documents. See docs/records/abstraction.md."""
