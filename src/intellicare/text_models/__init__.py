"""The models that read the record as text, with no generation: `text` and `llm_score`."""
