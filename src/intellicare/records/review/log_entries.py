"""The lines of the review logs. A sheet writes format 1, and the review application format 2."""

from typing import Literal

from pydantic import BaseModel

from intellicare.records.review.items import ReviewCase, Verdict


class CaseLogEntry(BaseModel):
    format: Literal[1] = 1
    case: ReviewCase


class CaseVerdict(BaseModel):
    case: ReviewCase
    verdict: Verdict
    is_blind: bool = True  # the reviewer saw no other reviewer's verdict on the case


class VerdictLogEntry(CaseLogEntry):
    """One row of an imported sheet."""

    time: str
    reviewer: str
    verdict: Verdict
    note: str = ""
    sheet: str  # the SHA-256 of the imported file

    @property
    def verdicts(self) -> list[CaseVerdict]:
        return [CaseVerdict(case=self.case, verdict=self.verdict)]


class DocumentCompletion(BaseModel):
    """Marks the document with this text as completely labelled, or removes that mark."""

    patient_id: str
    digest: str  # of the document's text
    is_complete: bool = True


class ActionLogEntry(BaseModel):
    """One action in the review application. It is one line, so it is stored or undone as a whole."""

    format: Literal[2] = 2
    id: str
    time: str
    reviewer: str
    seconds: float | None = None  # for which the item was displayed
    note: str = ""
    verdicts: list[CaseVerdict] = []
    completion: DocumentCompletion | None = None
    undoes: str | None = None  # the `id` of an earlier action


type LogEntry = VerdictLogEntry | ActionLogEntry
