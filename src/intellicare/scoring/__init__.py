"""Applying a trained study to new stays."""
