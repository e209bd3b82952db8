"""Training data, fine-tuning and the fitting of the confidence model."""
