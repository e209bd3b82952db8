"""Locate the JSON in a reply. Servers may add whitespace and a Markdown fence, even under a schema."""

import json
import re

_DECODER = json.JSONDecoder()
# Whitespace, then an optional opening fence. In text that starts as JSON, a fence is part of a string.
_PREFIX = re.compile(r"""\s*+(?:(?!["\[{])[^`]*?(?:`{3,}+|~{3,}+)[ \t]*+(?:json\w*+)?\s*+)?""", re.IGNORECASE)
_ITEM_SEPARATOR = re.compile(r"\s*+,?\s*+")


def _skip_pattern(pattern: re.Pattern[str], text: str, start: int) -> int:
    match = pattern.match(text, start)
    return match.end() if match else start


def _find_value_end(text: str, start: int) -> int:
    """Return the end offset of the JSON value at `start`, or `len(text)` if the value is truncated."""
    try:
        return _DECODER.raw_decode(text, start)[1]
    except ValueError:
        return len(text)


def extract_json(text: str) -> str:
    """Return the JSON value in `text`, which may be truncated, without the surrounding text."""
    start = _skip_pattern(_PREFIX, text, 0)
    return text[start : _find_value_end(text, start)]


def find_item_spans(text: str, item_count: int) -> list[tuple[int, int]]:
    """Return the start and end offsets in `text` of the first `item_count` items of its JSON array."""
    spans, end = [], _skip_pattern(_PREFIX, text, 0) + len("[")
    for _ in range(item_count):
        start = _skip_pattern(_ITEM_SEPARATOR, text, end)
        end = _find_value_end(text, start)
        spans.append((start, end))
    return spans
