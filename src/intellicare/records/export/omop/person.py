"""The `person` row of a patient, and the conditions under which a patient has none."""

import itertools

from intellicare.records import identity, schema
from intellicare.records.export.omop.cdm import CdmRow
from intellicare.records.row_types import ReviewedDocumentRow
from intellicare.terminology import omop_concepts

IDENTITY_CONFLICT = "birth date or sex in review"
NO_BIRTH_YEAR = "no year of birth"


def find_exclusion_reason(documents: list[ReviewedDocumentRow]) -> str | None:
    """Return the reason to exclude all of a patient's rows from the CDM, or None."""
    candidates = [document for document in documents if document["status"] != schema.SUPPRESSED]
    accepted = [document for document in candidates if document["status"] == schema.ACCEPTED]
    # Until the conflict is decided, a document that states neither field may belong to either person.
    conflicts = identity.find_conflicting_fields(candidates)
    if any(
        document["status"] != schema.ACCEPTED and identity.has_field(document, field)
        for document, field in itertools.product(candidates, conflicts)
    ):
        return IDENTITY_CONFLICT
    if not accepted:
        return "no accepted document"
    return None if identity.resolve_birth(accepted) else NO_BIRTH_YEAR  # the CDM requires year_of_birth


def build_person_row(documents: list[ReviewedDocumentRow]) -> CdmRow:
    """Return the columns of `person`, except its id, from a patient's accepted `documents`."""
    sex = identity.find_mode(document["sex"] for document in documents)
    birth_columns = ("year_of_birth", "month_of_birth", "day_of_birth")
    return {
        "gender_concept_id": omop_concepts.GENDER_CONCEPT_IDS[sex] if sex else 0,
        **dict(zip(birth_columns, identity.resolve_birth(documents), strict=False)),
        "race_concept_id": 0,
        "ethnicity_concept_id": 0,
        "person_source_value": documents[0]["patient_id"],
        "gender_source_value": sex,
    }
