"""Training data, training loop and export of the tagger."""
