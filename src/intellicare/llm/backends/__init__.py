"""The implementations of `interface.Backend`."""
