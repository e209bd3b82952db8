"""The `omop` source."""
