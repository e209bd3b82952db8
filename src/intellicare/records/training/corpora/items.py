"""Types, entity-type names, split hashing and file helpers that the corpus readers share."""

import re
from pathlib import Path
from typing import NamedTuple

from intellicare.errors import InputError
from intellicare.io.hashing import hash_to_int
from intellicare.records.extraction.labels import AnnotatedDocument, Example

MAX_FILE_BYTES = 2**30

# Entity types of other annotation schemes, after `normalize_type_name` -> mention kind.
KIND_BY_ENTITY_TYPE = {
    name: kind
    for kind, names in {
        "conditions": "condition disease diseasedisorder disorder signsymptom symptom problem diagnosis",
        "medications": "medication drug",
        "procedures": "procedure therapeuticprocedure",
        "labs": "lab test diagnosticprocedure",
        "vitals": "vital vitalsign",
        "chemicals": "chemical",
    }.items()
    for name in (kind, *names.split())
}
MENTION_TASKS = tuple(dict.fromkeys(KIND_BY_ENTITY_TYPE.values()))


class CorpusItem(NamedTuple):
    split: str
    value: AnnotatedDocument | Example
    pmid: str | None = None  # public corpora label some of the same articles


def normalize_type_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def build_no_known_type_error(path: Path) -> InputError:
    return InputError(f"{path} has no entity of a known type; name the types {', '.join(MENTION_TASKS)}")


def hash_to_fraction(key: str) -> float:
    """Return a value in [0, 1) that depends only on `key`, so that adding labels reassigns no others."""
    return hash_to_int(key, 6) / 2**48


def assign_split(key: str) -> str:
    position = hash_to_fraction(key)
    return "train" if position < 0.7 else "valid" if position < 0.85 else "test"


def normalize_text(text: str) -> str:
    return " ".join(text.lower().split())


def matches_span(text: str, start: int, end: int, expected_text: str) -> bool:
    """Return whether `text[start:end]` is `expected_text`.

    Whitespace and quotation marks may differ, because annotation tools rewrite them.
    """
    return 0 <= start < end <= len(text) and _get_comparison_key(text[start:end]) == _get_comparison_key(
        expected_text
    )


def _get_comparison_key(text: str) -> tuple[int, str]:
    return len(text.strip()), re.sub(r"[\s\"']", "", text)


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    """Return the contents of `path` without newline translation, because offsets count line endings."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(
            f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes; divide it into several files"
        )
    try:
        return path.read_bytes().decode(encoding)
    except UnicodeDecodeError as error:
        line_number = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line_number}: not UTF-8; save the file as UTF-8") from None


def read_lines(path: Path) -> list[tuple[str, str]]:
    """Return (location for error messages, line) for each non-blank line of `path`."""
    numbered = enumerate(re.split(r"\r\n?|\n", read_text(path)), 1)
    return [(f"{path}, line {line_number}", line) for line_number, line in numbered if line.strip()]


def list_visible_files(directory: Path, pattern: str = "*") -> list[Path]:
    """Return the files matching `pattern` at any depth, except hidden files and `__MACOSX` contents."""
    return sorted(
        path
        for path in directory.rglob(pattern, case_sensitive=False)
        if path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(directory).parts)
    )
