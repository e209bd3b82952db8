"""The `fhir` source."""
