"""The plain-text reader, and the text normalization that all formats share."""

import io
import re

from intellicare.errors import InputError
from intellicare.records.readers import limits
from intellicare.records.readers.source import Page, ParsedFile, ParseError

_ENCODING_HINT = (
    "save it as UTF-8, or pass --encoding if all text files share one (typically cp1252 on Windows)"
)
_LINE_END = re.compile("\r+\n|[\r\v\x85\u2028\u2029]")
_NON_PRINTING = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\ufeff\ufffe\uffff]")


def normalize_text(text: str) -> str:
    """Return `text` with line ends and form feeds as LF, and without non-printing characters."""
    return _NON_PRINTING.sub("", _LINE_END.sub("\n", text.replace("\f", "\n")))


def read_text(content: bytes, encoding: str) -> ParsedFile:
    try:
        text = io.TextIOWrapper(io.BytesIO(content), encoding, newline="").read()
    except UnicodeError:
        raise ParseError(f"not {encoding} text; {_ENCODING_HINT}") from None
    except LookupError:
        raise InputError(
            f"--encoding (documents.encoding): {encoding!r} is unknown; try utf-8, cp1252 or utf-16"
        ) from None
    # UTF-16 and binary files can decode without an error, but then contain NUL characters.
    if "\0" in text.rstrip("\0"):
        raise ParseError(f"not {encoding} text; {_ENCODING_HINT}")
    pages = text.split("\f", limits.MAX_PAGES + 1)
    if not pages[-1].strip():  # a trailing form feed does not start a new page
        pages.pop()
    limits.check_page_count(len(pages))
    return ParsedFile("text", (Page(normalize_text(page)) for page in pages))
