"""The encoder networks, one per module."""
