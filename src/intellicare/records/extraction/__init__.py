"""Headers, sections, mentions, attributes and codes, extracted from document text."""
