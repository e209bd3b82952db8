"""Models that need no encoder, and the stack over all models."""
