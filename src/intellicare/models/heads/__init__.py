"""The networks of the fusion heads, and their training."""
