"""Clusters of similar stays and their outcome statistics."""
