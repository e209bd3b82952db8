"""Conversion of raw EHR tables to labelled visits with train, valid and test splits."""
