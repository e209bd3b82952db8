"""Language models: text generation, the generation cache and text embedding."""
