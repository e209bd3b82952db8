"""Model inputs computed from visits."""
