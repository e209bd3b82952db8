"""Running tasks on a language model, and the metadata of a tuned model."""
