"""The status of a clinical statement, from its `statusCode`, its concern and its status observation."""

from intellicare.records.readers.ccda.values import Element, get_attribute, get_text, read_names
from intellicare.records.schema import ACTIVE, COMPLETED, ENDED, SUSPENDED

INVALID = "invalid"  # retracted, refuted or not carried out: not a fact

_STATUS_CODES = {
    "active": ACTIVE,
    "completed": COMPLETED,
    "aborted": ENDED,
    "suspended": SUSPENDED,
    "held": SUSPENDED,
    **dict.fromkeys(("new", "nullified", "cancelled", "canceled", "obsolete"), INVALID),
}
# SNOMED CT codes and display names of a status observation's value.
_OBSERVED_STATUSES = {
    label: status
    for status, labels in {
        ACTIVE: "55561003|90734009|7087005|255227004|active|current|chronic|intermittent|recurrent|taking",
        ENDED: "73425007|413322009|410513005|410546004|inactive|no longer active|resolved"
        "|prior history|discontinued|stopped|completed|expired|ended|aborted|not taking",
        SUSPENDED: "421139008|385655000|on hold|held|hold|suspended|paused",
        INVALID: "415684004|723510000|rule out|ruled out|refuted|entered in error|erroneous"
        "|cancelled|canceled",
    }.items()
    for label in labels.split("|")
}
_STATUS_OBSERVATIONS = (
    "entryRelationship/observation[not(@negationInd='true')]"
    "[code/@code='33999-4' or templateId/@root='2.16.840.1.113883.10.20.22.4.6'"
    " or templateId/@root='2.16.840.1.113883.10.20.1.47']/value"
)


def read_status_code(statement: Element) -> str | None:
    return _STATUS_CODES.get(get_attribute(statement, "statusCode", "code").lower())


def _read_observed_status(statement: Element) -> str | None:
    for value in statement.xpath(_STATUS_OBSERVATIONS):
        for label in (value.get("code", ""), *read_names(value), get_text(value)):
            if status := _OBSERVED_STATUSES.get(label.lower().replace("-", " ")):
                return status
    return None


def read_status(statement: Element, kind: str) -> str | None:
    """Return a `schema` entry status, INVALID or None.

    A status observation overrides `active` and `completed`, which many systems write on every entry.
    """
    status, observed_status = read_status_code(statement), _read_observed_status(statement)
    if kind == "conditions" and status in (None, COMPLETED):
        # A problem observation is always `completed`; the enclosing concern act has the clinical status.
        concern = statement.getparent().getparent()
        status = read_status_code(concern) if concern.tag == "act" else None
        observed_status = observed_status or _read_observed_status(concern)
    if status in (None, ACTIVE, COMPLETED) or observed_status == INVALID:
        return observed_status or status
    return status
