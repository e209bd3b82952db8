"""The `eicu` source."""
