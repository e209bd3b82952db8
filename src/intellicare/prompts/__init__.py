"""The LLM prompt of each stay, its analyses and their embeddings."""
