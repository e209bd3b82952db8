"""File size limits. Each limit is checked before the operation that it bounds."""

from intellicare.records.readers.source import ParseError

MB = 1_000_000
MAX_PAGES = 50_000  # per file
MAX_TEXT_BYTES = 250 * MB
MAX_XML_BYTES = 100 * MB  # the parsed tree needs about 10 times as much memory
MAX_PAGED_BYTES = 20_000 * MB  # a PDF or an image file, which is read a page at a time
MAX_EMBEDDED_BYTES = 250 * MB  # the body of a C-CDA, once decompressed
MAX_PIXELS = 80_000_000  # per page; A3 at 600 DPI has 70 million
OCR_TIMEOUT_SECONDS = 300  # per page


def check_size(size: int, limit: int) -> None:
    if not size:
        raise ParseError("the file is empty")
    if size > limit:
        raise ParseError(f"larger than the limit of {limit // MB:,} MB; split it into smaller files")


def check_page_count(page_count: int) -> None:
    if page_count > MAX_PAGES:
        raise ParseError(f"more than the limit of {MAX_PAGES:,} pages; split it into smaller files")
