"""The JSON bodies that the page sends. Every offset counts code points, as the tables do."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from intellicare.records.app.work_queue import QueueFilter


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class TextSpan(RequestBody):
    document_id: str
    start: int = Field(ge=0)
    end: int = Field(ge=0)


class QueueRequest(RequestBody):
    filter: QueueFilter = QueueFilter()
    key: str = ""  # of the current item


class NavigationRequest(QueueRequest):
    direction: Literal["next", "previous", "current"] = "next"


class EditRequest(QueueRequest):
    """The contents of the form: an existing item if `key` is set, and otherwise a value to add."""

    case_id: str = ""
    patient: str = ""
    table: str = ""
    cells: dict[str, str] = {}  # as in the sheet
    span: TextSpan | None = None  # a mention's span, or the evidence of an added era


class VerdictRequest(EditRequest):
    is_rejected: bool = False
    include_occurrences: bool = False
    is_blind: bool = True
    reading_count: int = 0  # the reviewers whose verdicts existed when the item was displayed
    seconds: float | None = Field(None, ge=0)
    note: str = ""


class SplitRequest(EditRequest):
    end: str  # of the first era
    start: str  # of the second


class MergeRequest(EditRequest):
    other_key: str


class PatientRequest(RequestBody):
    patient: str


class DocumentRequest(PatientRequest):
    document_id: str


class BlockRequest(DocumentRequest):
    offset: int = Field(0, ge=0)
    page: int | None = None  # overrides `offset`


class FindRequest(BlockRequest):
    query: str = Field(min_length=1, max_length=500)


class PageRequest(DocumentRequest):
    page: int = Field(ge=1)


class CompletionRequest(DocumentRequest):
    is_complete: bool = True


class DocumentListRequest(QueueRequest):
    offset: int = Field(0, ge=0)


class CodeRequest(RequestBody):
    kind: str
    query: str = Field(max_length=500)
