"""The schema and loading of abstraction task files."""

import datetime
import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from intellicare.config_base import ConfigSection, validate_config
from intellicare.errors import InputError
from intellicare.io.date_parser import AmbiguousDateError
from intellicare.records import dates
from intellicare.records.row_types import DocumentRow
from intellicare.records.tasks import TASKS, TaskRequest
from intellicare.records.yaml_files import Keyword, ScalarOrList, read_mapping, reject_pattern

BUILTIN_DIRECTORY = Path(__file__).with_name("tasks")
EVERY_DRUG = "every drug"
# Output type -> (model task, output table).
TYPES = {"era": ("era", "drug_eras"), "episodic": ("episode", "events"), "distinct": ("fact", "attributes")}
EXAMPLES = {"drug_eras": "drug_eras", "events": "relapses", "attributes": "primary_diagnosis"}  # by table

NonEmptyText = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"\w", max_length=2000)]
SearchTerm = Annotated[NonEmptyText, AfterValidator(reject_pattern)]
DOCUMENT_TYPES: list[str] = TASKS["header"].schema["properties"]["type"]["enum"]


def _validate_document_type(name: str) -> str:
    if name not in DOCUMENT_TYPES:
        raise ValueError(f"unknown document type {name!r}; the types are {', '.join(DOCUMENT_TYPES)}")
    return name


def _parse_date(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    try:
        parsed = dates.parse_absolute_date(value, None)
    except AmbiguousDateError:
        raise ValueError(f"{value!r} can be day-first or month-first; write it as YYYY-MM-DD") from None
    if parsed is None or parsed.precision != "day":
        raise ValueError(f"{value!r} is not a valid, complete date; write it as YYYY-MM-DD")
    return parsed.date


DocumentType = Annotated[Keyword[str], AfterValidator(_validate_document_type)]
OptionalDate = Annotated[datetime.date | None, BeforeValidator(_parse_date)]


class DocumentFilter(ConfigSection):
    types: ScalarOrList[DocumentType] = Field(default_factory=list)
    specialties: ScalarOrList[SearchTerm] = Field(default_factory=list)
    after: OptionalDate = None
    before: OptionalDate = None
    terms: ScalarOrList[SearchTerm] = Field(default_factory=list)

    @model_validator(mode="after")
    def _validate_range(self) -> Self:
        if self.after and self.before and self.after > self.before:
            raise ValueError(f"after ({self.after}) is later than before ({self.before}); swap them")
        return self

    def matches(self, document: DocumentRow) -> bool:
        """Return whether `document` matches. The date range is inclusive and rejects undated documents."""
        date, specialty = document["date"], (document["specialty"] or "").lower()
        return (
            (not self.types or document["type"] in self.types)
            and (not self.specialties or any(name.lower() in specialty for name in self.specialties))
            and (not self.after or bool(date and date >= self.after))
            and (not self.before or bool(date and date <= self.before))
        )


class AbstractionTask(ConfigSection):
    name: NonEmptyText
    concept: NonEmptyText
    type: Keyword[Literal["era", "episodic", "distinct"]]
    source: DocumentFilter = DocumentFilter()
    protocol: NonEmptyText

    @model_validator(mode="after")
    def _validate_concept(self) -> Self:
        if not self.source.terms:
            reject_pattern(self.concept)  # it is the search term
        if self.concept.lower() == EVERY_DRUG:
            if self.type != "era":
                raise ValueError(f"type must be era for the concept {EVERY_DRUG!r}")
            if self.source.terms:
                raise ValueError(f"source.terms has no effect for the concept {EVERY_DRUG!r}; remove it")
        return self

    @property
    def table(self) -> str:
        return TYPES[self.type][1]

    def build_request(self, section: str, text: str, term: str) -> TaskRequest:
        fields = {"protocol": self.protocol, "section": section, "text": text, "term": term}
        return TaskRequest(TYPES[self.type][0], fields)


def _read_task(file: Path) -> AbstractionTask:
    return validate_config(AbstractionTask, {"name": file.stem} | read_mapping(file), str(file))


@functools.cache
def load_builtin_task(name: str) -> AbstractionTask:
    return _read_task(BUILTIN_DIRECTORY / f"{name}.yaml")


def load_tasks(names: Sequence[str]) -> list[AbstractionTask]:
    """Load each of `names`, a built-in task name or a YAML path. The default is `drug_eras`."""
    builtin_names = sorted(file.stem for file in BUILTIN_DIRECTORY.glob("*.yaml"))
    tasks = []
    for name in dict.fromkeys(names or ["drug_eras"]):
        if name not in builtin_names and not Path(name).is_file():
            raise InputError(f"the task {name} is neither a file nor one of {', '.join(builtin_names)}")
        tasks.append(load_builtin_task(name) if name in builtin_names else _read_task(Path(name)))
    if len({task.name for task in tasks}) < len(tasks):
        raise InputError("two of the tasks have the same name; give each a unique name")
    return tasks


def check_specialties(tasks: Iterable[AbstractionTask], specialties: Iterable[str | None]) -> None:
    """Raise InputError if a task selects by specialty and matches none of the documents' `specialties`."""
    available = {specialty.lower() for specialty in specialties if specialty}
    for task in tasks:
        requested = task.source.specialties
        if requested and not any(name.lower() in specialty for name in requested for specialty in available):
            raise InputError(
                f"task {task.name}: source.specialties: no document has {' or '.join(requested)}; "
                "the column specialty of documents.parquet has the available values"
            )
