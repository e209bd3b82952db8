"""Timed events: normalization of values and units, and the event store."""
