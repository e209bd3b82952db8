"""Checks that compare the headers of one patient. They apply under every rule set and precision."""

from collections.abc import Iterator, Sequence

from intellicare.records import identity, schema, visits
from intellicare.records.review.item_index import ReviewItem
from intellicare.records.row_types import DocumentRow, HeaderRow, ReviewedDocumentRow

IDENTITY_WARNINGS = {
    "born": "this patient's documents state different birth dates; reject a misfiled one, or fix `born`",
    "sex": "this patient's documents state different sexes; reject a misfiled one, or fix `sex`",
}
MISSING_STAY_END = "the stay has no discharge date, so its end would be the export time; fix `discharged`"


def _find_warnings(documents: Sequence[DocumentRow]) -> Iterator[tuple[str, str]]:
    """Yield (document_id, warning) pairs."""
    for field in sorted(identity.find_conflicting_fields(documents)):
        for document in documents:
            if identity.has_field(document, field):
                yield document["document_id"], IDENTITY_WARNINGS[field]
    visit_by_document = visits.infer_visits(documents)
    discharge_dates = {document["discharged"] for document in documents}
    for document in documents:
        visit = visit_by_document.get(document["document_id"])
        # The date of a C-CDA is its export time, whereas a note is dated within the stay.
        if (
            document["format"] == "ccda"
            and visits.is_stay(document)
            and visit
            and visit.end == document["date"]
            and visit.end not in discharge_dates
        ):
            yield document["document_id"], MISSING_STAY_END


def add_warnings(headers: Sequence[ReviewItem[HeaderRow]], documents: dict[str, ReviewedDocumentRow]) -> None:
    """Append warnings to `headers`. `documents` has the reviewers' corrections and rejections applied."""
    header_by_document = {header.row["document_id"]: header for header in headers}
    candidates = [
        documents[document_id]
        for document_id in header_by_document
        if document_id in documents and documents[document_id]["status"] != schema.SUPPRESSED
    ]
    for document_id, warning in _find_warnings(candidates):
        header_by_document[document_id].warnings.append(warning)
