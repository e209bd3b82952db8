"""The document type and visit type that the first lines of a document state in words."""

import itertools
import re

TITLE_LINE_COUNT, MAX_TITLE_WORDS = 8, 7

_TITLE_BY_TYPE = {
    "discharge summary": r"discharge (?:summary|note|report|letter)",
    "emergency note": r"(?:emergency(?: department| room| medicine)?|e[dr])"
    r"(?: \w+)? (?:note|report|visit|record)",
    "telephone note": r"(?:tele)?phone (?:encounter|note|call)|portal message|triage call",
    "history and physical": r"history (?:and|&) physical(?: exam(?:ination)?)?(?: note)?|h ?& ?p(?: note)?",
    "operative note": r"(?:operative|operation|op|procedure) (?:note|report)|report of operation",
    "radiology report": r"(?:radiology|imaging|x-ray|ct|mri|ultrasound) report",
    "pathology report": r"(?:\w*pathology|cytology|histology) report",
    "lab report": r"lab(?:oratory)? (?:report|results)",
    "consultation": r"consult(?:ation)?(?: note| report)?",
    "progress note": r"(?:progress|clinic|office|soap|visit|follow[- ]?up) note"
    r"|(?:office|clinic|follow[- ]?up|established patient) visit",
    "letter": r"(?:referral|clinic) letter",
    "summary": r"(?:patient|clinical|health|transfer of care) summary|continuity of care document",
}
# Qualifiers such as "Cardiology" may precede a title, but not the words of a sentence or of a reference.
_QUALIFIERS = (
    r"(?:(?!(?:see|per|of|for|from|in|on|to|at|the|a|an|her|his|no|last|next|prior|previous|with|needs?)\b)"
    r"[a-z/&-]+ )*?"
)
_TITLE_PATTERNS = {name: re.compile(rf"{_QUALIFIERS}(?:{title})") for name, title in _TITLE_BY_TYPE.items()}
_CELL_SEPARATOR = re.compile(r"\||\s[-\u2013\u2014]\s|(?<=\btype):|(?<=\btitle):|[(,]|\s(?=\d|date\b)")

_VISIT_BY_TYPE = {"discharge summary": "inpatient", "emergency note": "emergency", "telephone note": "remote"}
_VISIT_PATTERNS = {
    visit: re.compile(rf"\b(?:{words})\b", re.IGNORECASE)
    for visit, words in {
        "inpatient": r"in-?patient|admi(?:t|tted|ssion)|discharged?|hospital day|ward|icu",
        "outpatient": r"out-?patient|office|clinic|ambulatory|practice|(?:follow[- ]?up|patient) visit",
        "emergency": r"emergency (?:department|room)|(?-i:E[DR])",
        "remote": r"tele(?:health|medicine|phone)|video|virtual",
    }.items()
}


def find_stated_type(text: str) -> str | None:
    """Return the type that the first title among the leading lines of `text` names, or None."""
    lines = (match[0] for match in re.finditer(r"\S[^\n\r\f]*", text))
    for line in itertools.islice(lines, TITLE_LINE_COUNT):
        if line.rstrip().endswith(":"):  # a section heading, after which "Lab results" is no title
            return None
        for cell in _CELL_SEPARATOR.split(" ".join(line.lower().split())):
            words = cell.strip("#*_=[]- ").split()
            for name, pattern in _TITLE_PATTERNS.items() if len(words) <= MAX_TITLE_WORDS else ():
                if pattern.fullmatch(" ".join(words)):
                    return name
    return None


def is_visit_stated(text: str, document_type: str, visit: str) -> bool:
    """Return whether `document_type` implies `visit`, or `text` contains a word for it."""
    if document_type in _VISIT_BY_TYPE:
        return _VISIT_BY_TYPE[document_type] == visit
    return bool(_VISIT_PATTERNS[visit].search(text))
