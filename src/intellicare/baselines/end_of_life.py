"""Inputs that record end-of-life care or resuscitation, and so are often coded because a patient died."""

import re

# Patterns match the start of a code without its dot.
_CODE_PATTERN = re.compile(
    r"ICD9CM:(V667|V4986|4275|7991)"  # palliative care, do not resuscitate, cardiac and respiratory arrest
    r"|ICD10CM:(Z515|Z66|I46|R092)"  # the same
    r"|ICD9PROC:(9960|9963|9393|3791)"  # resuscitation and cardiac massage
    r"|ICD10PROC:5A12012"  # manual cardiac massage
)
_TEXT_PATTERN = re.compile(
    r"\b(palliative|hospice|end of life|comfort (measures|care)|dnr|dnar|do not (attempt )?resuscitat\w+|cpr"
    r"|(?<!fluid )(?<!volume )resuscitation|(cardiac|respiratory|cardiorespiratory|cardiopulmonary) arrest"
    r"|withdrawal of (care|life support))\b"
)
_PAST_EVENT_PATTERN = re.compile(r"\b(history|hx)\b")


def is_end_of_life(input_name: str, label: str) -> bool:
    """Return whether the code `input_name`, or else its `label` in English, names end-of-life care."""
    if input_name.startswith("ICD"):
        return bool(_CODE_PATTERN.match(input_name))
    text = re.sub(r"[\W_]+", " ", f"{input_name} {label}".lower())
    return bool(_TEXT_PATTERN.search(text)) and not _PAST_EVENT_PATTERN.search(text)
