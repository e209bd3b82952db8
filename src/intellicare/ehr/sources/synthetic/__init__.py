"""The `synthetic` source: generated patients."""
