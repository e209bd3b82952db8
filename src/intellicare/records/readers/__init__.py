"""Readers that convert plain text, PDF, scans and C-CDA to pages of text. The entry point is `directory`."""

from intellicare.records.readers.source import CodedEntry, Page, ParsedFile, ParseError

__all__ = ["CodedEntry", "Page", "ParseError", "ParsedFile"]
