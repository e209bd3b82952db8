"""Clinical prediction from health records and LLM-written analyses of them."""
