"""The `manifest.json` of a records directory."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from intellicare.errors import InputError
from intellicare.io.files import read_json, write_json
from intellicare.io.formats import check_format_version
from intellicare.records.schema import FORMAT

MADE_BY = "intellicare records structure"
_REMEDY = (
    "restore it from a backup, or run `intellicare records structure` with a new --out, copy review/ into "
    "that directory, and run `intellicare records review apply` on it"
)


class Manifest(BaseModel):
    """Only fields that were read or assigned are written, so assign a field instead of mutating it."""

    model_config = ConfigDict(extra="allow")

    # Written by `structure`.
    made_by: str | None = None
    model: str = ""
    tuning: str | None = None  # the identity of the tuned model
    input_directory: str | None = None  # absolute
    synthetic: bool = False
    kinds: list[str] | None = None
    vocabularies: list[str] | None = None
    reader_version: int | None = None
    has_uncertainty_model: bool | None = None
    digest_aliases: dict[str, str] = {}  # header digest -> the digest that its verdicts refer to
    # Written by `abstract`, by task name.
    abstracted: dict[str, str] = {}  # the concept, or "" if the task read only some documents
    amendments: dict[str, dict[str, str]] = {}  # patient id -> digest of the corrected headers
    uncovered: dict[str, list[str]] = {}  # the patients that the task must be run on again
    # Written by `finalize`.
    review: dict[str, Any] = {}
    documents: dict[str, Any] = {}
    verdict_count: int = 0  # the number of entries in the review log


def write_manifest(directory: Path, manifest: Manifest) -> None:
    write_json({"format": FORMAT} | manifest.model_dump(exclude_unset=True), directory / "manifest.json")


def parse_manifest(values: dict[str, Any], path: Path) -> Manifest:
    """Validate `values`, which were read from `path`."""
    check_format_version(values.get("format"), FORMAT, path)
    try:
        return Manifest.model_validate(values)
    except ValidationError:
        raise InputError(f"{path} is truncated or damaged; {_REMEDY}") from None


def read_manifest(directory: Path) -> Manifest:
    """Raise InputError unless `structure` wrote `directory`."""
    path, has_documents = directory / "manifest.json", (directory / "documents.parquet").is_file()
    if not path.is_file() and has_documents:
        raise InputError(f"{path} is missing; {_REMEDY}")
    try:
        values = read_json(path) if path.is_file() else None
    except ValueError:
        raise InputError(f"{path} is truncated or damaged; {_REMEDY}") from None
    if not isinstance(values, dict) or not (values.get("made_by") == MADE_BY or has_documents):
        raise InputError(
            f"{directory} was not made by `intellicare records structure`; name its --out directory"
        )
    return parse_manifest(values, path)
