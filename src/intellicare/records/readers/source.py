"""The format-independent result types of the readers."""

import datetime
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

# A file of this name marks an input directory as synthetic.
SYNTHETIC_MARKER = ".synthetic"


class ParseError(Exception):
    """A file cannot be read. The message states the cause and the fix, and quotes no file content."""


class Page(NamedTuple):
    text: str  # lines end in \n, and there is no form feed; a blank page is ""
    ocr_confidence: float | None = None  # 0 to 1; None where no OCR was needed


class CodedEntry(NamedTuple):
    """A coded C-CDA entry, aligned to its span in the document text."""

    kind: str  # one of tasks.KINDS
    start: int
    end: int
    name: str  # the display name of its code, else the text of its span
    codes: list[tuple[str, str]]  # (OMOP vocabulary_id, code), the main one first
    negated: bool
    subject: str  # patient, family or other
    date: datetime.date | None
    end_date: datetime.date | None
    attributes: dict[str, str]  # any of dose, route, frequency, value, unit and range
    date_precision: str | None = None  # day, month or year; a month or a year is stored as its first day
    end_date_precision: str | None = None
    entry_status: str | None = None  # schema.ACTIVE, COMPLETED, ENDED or SUSPENDED


@dataclass
class ParsedFile:
    """A parsed file. A structured C-CDA is one page, and all offsets index that page's text."""

    format: Literal["text", "pdf", "scan", "ccda"]
    pages: Iterator[Page]  # lazy, so iteration may raise ParseError
    header: dict[str, Any] = field(default_factory=dict)  # the columns of DOCUMENTS that the file codes
    # (start, end, heading, section type of tasks.yaml or None); together they cover the text
    sections: list[tuple[int, int, str, str | None]] = field(default_factory=list)
    entries: list[CodedEntry] = field(default_factory=list)
    # End offset of a structured C-CDA's narrative. Generated lines for unaligned entries follow it.
    narrative_end: int | None = None
    warnings: list[str] = field(default_factory=list)  # reasons to send the header to review
    birth_year: int | None = None  # set only if the birth date is stated without its day
