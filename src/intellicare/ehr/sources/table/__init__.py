"""The `table` source: a user's table with one row per stay."""
