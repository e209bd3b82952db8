"""Seeded synthetic clinical text. It describes no real person."""
