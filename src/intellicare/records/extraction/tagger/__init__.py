"""The single-pass tagger: one encoder with outputs for mentions, assertion, attributes and headers."""
