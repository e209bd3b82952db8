"""The form's choices, the filter's reasons, the code search and the status summary."""

from collections import Counter
from typing import Any

from intellicare.errors import InputError
from intellicare.records.app.requests import CodeRequest, RequestBody
from intellicare.records.app.session import ReviewSession
from intellicare.records.app.work_queue import list_reasons
from intellicare.records.review import cells
from intellicare.records.review.sheet_specs import SHEET_SPECS
from intellicare.records.review.status import summarize_review
from intellicare.records.tasks import KINDS


def describe_session(session: ReviewSession, request: RequestBody) -> dict[str, Any]:
    reasons = Counter(
        reason for state in session.patients for key in state.pending for reason in list_reasons(state, key)
    )
    return {
        "reviewer": session.reviewer,
        "is_synthetic": session.finalizer.manifest.synthetic,
        "patients": list(session.patients_by_id),
        "reasons": [reason for reason, _ in reasons.most_common()],
        # table -> form field -> its choices, or None for free text
        "fields": {
            table: {column: cells.CHOICES.get(name) for column, name in spec.editable_columns.items()}
            for table, spec in SHEET_SPECS.items()
        },
    }


def search_codes(session: ReviewSession, request: CodeRequest) -> dict[str, Any]:
    """Return the concept whose code is `request.query`, then those of `request.kind` with similar names."""
    if request.kind not in KINDS:
        raise InputError(f"kind: choose from {', '.join(KINDS)}")
    query, vocabulary = request.query.strip(), session.vocabulary
    system, _, code = query.rpartition(":")
    names = [name for key, name in cells.VOCABULARIES.items() if system.casefold() in ("", key)]
    concepts = [concept for name in names if code and (concept := vocabulary.get(name, code))]
    if query and not concepts:
        # A unique exact match hides its alternatives, which a qualified query then retrieves.
        for candidates in vocabulary.find_candidates(request.kind, [query, f"{query} other"]):
            concepts += candidates
    return {
        "concepts": [
            {"code": f"{concept.vocabulary}:{concept.code}", "name": concept.name}
            for concept in dict.fromkeys(concepts)
        ]
    }


def describe_status(session: ReviewSession, request: RequestBody) -> dict[str, Any]:
    patients = (state.build_review() for state in session.patients)
    return summarize_review(patients, session.settings, session.history)
