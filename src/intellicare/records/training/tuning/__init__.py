"""Fine-tuning one model on every task."""
