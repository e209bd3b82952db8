"""Human review of what the model proposes. docs/records/review.md is the manual."""
