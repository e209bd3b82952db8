"""One self-contained HTML page for each patient."""
