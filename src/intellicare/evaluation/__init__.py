"""Metrics, intervals, paired differences and the regression check."""
