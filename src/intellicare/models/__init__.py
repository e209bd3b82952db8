"""Encoders, fusion and the training loop."""
