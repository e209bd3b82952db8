"""Medical documents to coded records, with one small tuned model."""
